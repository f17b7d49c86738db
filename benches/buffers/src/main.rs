//! Times a million floats on their way between Python and Rust, beside one copy of them.

use std::hint::black_box;
use std::time::{Duration, Instant};

mod bulk {
    yaga::include_bindings!("bulk");

    pub struct Mesh {
        numbers: Vec<f32>,
    }

    impl Mesh {
        fn new() -> Self {
            Self {
                numbers: Vec::new(),
            }
        }

        fn copy(&self) -> Vec<f32> {
            self.numbers.clone()
        }
    }

    fn last(numbers: &[f32]) -> f32 {
        numbers.last().copied().unwrap_or_default()
    }

    fn clear_last(numbers: &mut [f32]) {
        numbers.iter_mut().rev().take(1).for_each(|it| *it = 0.0);
    }
}

const COUNT: usize = 1_000_000;

const CASES: [(&str, &str); 6] = [
    ("in, as &[f32]", "bulk.last(numbers)"),
    ("in, as &mut [f32]", "bulk.clear_last(numbers)"),
    ("in, to a field", "mesh.numbers = numbers"),
    ("out, from a field", "memoryview(mesh.numbers)"),
    ("out, as a new buffer", "memoryview(mesh.copy())"),
    ("in, from doubles", "bulk.last(doubles)"),
];

fn median(mut run: impl FnMut() -> yaga::Result<()>) -> yaga::Result<Duration> {
    let turns = if std::env::args().any(|it| it == "--brief") {
        1
    } else {
        101
    };
    let time = |_| {
        let start = Instant::now();
        run().map(|()| start.elapsed())
    };
    let mut times = (0..turns).map(time).collect::<yaga::Result<Vec<_>>>()?;
    times.sort();
    Ok(times[turns / 2])
}

fn main() -> yaga::Result<()> {
    let numbers = vec![1.0_f32; COUNT];
    let copy = median(|| {
        black_box(black_box(&numbers).clone());
        Ok(())
    })?;
    println!("{:22} {copy:10.1?}", "memcpy");

    let vm = yaga::Vm::python()?;
    vm.install(bulk::module())?;
    vm.run(&format!("import array, bulk\nmesh = bulk.Mesh()\nnumbers, doubles = (array.array(it, range({COUNT})) for it in 'fd')"))?;
    for (name, statement) in CASES {
        vm.run(&format!("def case(): {statement}"))?;
        let case = vm.function::<(), ()>("case")?;
        let time = median(|| case.call(()))?;
        println!(
            "{name:22} {time:10.1?} {:8.2} copies",
            time.div_duration_f64(copy)
        );
    }
    Ok(())
}
