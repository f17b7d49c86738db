//! The API by hand in PyO3.

#[pyo3::pymodule]
pub mod game {
    use pyo3::intern;
    use pyo3::prelude::*;

    use crate::game as engine;

    #[pyclass]
    struct Vec2(engine::Vec2);

    #[pymethods]
    impl Vec2 {
        #[new]
        fn new(x: f32, y: f32) -> Self {
            Self(engine::Vec2 { x, y })
        }

        #[getter]
        fn x(&self) -> f32 {
            self.0.x
        }

        #[setter]
        fn set_x(&mut self, x: f32) {
            self.0.x = x;
        }

        #[getter]
        fn y(&self) -> f32 {
            self.0.y
        }

        #[setter]
        fn set_y(&mut self, y: f32) {
            self.0.y = y;
        }

        fn length(&self) -> f32 {
            self.0.length()
        }

        fn __add__(&self, other: &Self) -> Self {
            Self(self.0 + other.0)
        }

        fn __sub__(&self, other: &Self) -> Self {
            Self(self.0 - other.0)
        }

        fn __mul__(&self, factor: f32) -> Self {
            Self(self.0 * factor)
        }
    }

    #[pyclass(subclass)]
    #[derive(Default)]
    struct Entity {
        #[pyo3(get, set)]
        hp: i32,
        pos: engine::Vec2,
        #[pyo3(get, set)]
        age: f64,
    }

    #[pymethods]
    impl Entity {
        #[new]
        fn new() -> Self {
            Self::default()
        }

        #[getter]
        fn pos(&self) -> Vec2 {
            Vec2(self.pos)
        }

        #[setter]
        fn set_pos(&mut self, pos: &Vec2) {
            self.pos = pos.0;
        }

        fn heal(&mut self, amount: i32) {
            self.hp += amount;
        }

        fn update(&mut self, seconds: f64) {
            self.age += seconds;
        }
    }

    #[pyclass]
    struct World(Vec<Py<Entity>>);

    #[pymethods]
    impl World {
        #[new]
        fn new() -> Self {
            Self(Vec::new())
        }

        fn add(&mut self, entity: Py<Entity>) {
            self.0.push(entity);
        }

        fn first(&self, py: Python<'_>) -> Py<Entity> {
            self.0[0].clone_ref(py)
        }

        fn run(&self, py: Python<'_>, frames: i32, seconds: f64) -> PyResult<()> {
            for _ in 0..frames {
                for entity in &self.0 {
                    entity
                        .bind(py)
                        .call_method1(intern!(py, "update"), (seconds,))?;
                }
            }
            Ok(())
        }
    }

    #[pyfunction]
    fn add(a: i32, b: i32) -> i32 {
        engine::add(a, b)
    }

    #[pyfunction]
    fn sum(values: Vec<f32>) -> f32 {
        engine::sum(&values)
    }

    #[pyfunction]
    fn measure(text: &str) -> u32 {
        engine::measure(text)
    }
}
