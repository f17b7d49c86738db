//! Describes `Reflect` types to the runtime.

mod accessors;
mod describe;
mod reflector;
mod sample;
mod unregistered;

pub(crate) use describe::Describer;
