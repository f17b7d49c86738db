//! Scripts against items under `#[script_export]`, in every enabled language.

#![forbid(unsafe_code)]

mod bases;
mod classes;
mod conditions;
mod crates;
mod described;
mod engines;
mod flaws;
mod foreign;
mod forms;
mod hygiene;
mod limits;
mod mixing;
mod modules;
mod nesting;
mod ordinary;
mod porting;
mod review;
mod saves;
mod shared;
mod signatures;
mod stage;
mod values;
