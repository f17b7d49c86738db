//! The API by hand in PyO3. It shares the interpreter of our `Vm`.

use std::ffi::CString;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::wrap_pymodule;

use crate::{Result, Turn};

#[pymodule]
mod by_hand {
    use std::collections::BTreeMap;

    use pyo3::intern;
    use pyo3::prelude::*;

    use crate::{game, rules};

    #[pyclass(frozen)]
    struct Vec2(game::Vec2);

    #[pymethods]
    impl Vec2 {
        #[new]
        fn new(x: f32, y: f32) -> Self {
            Self(game::Vec2 { x, y })
        }

        #[getter]
        fn x(&self) -> f32 {
            self.0.x
        }

        #[getter]
        fn y(&self) -> f32 {
            self.0.y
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

    #[pyclass]
    struct Boid(game::Boid);

    #[pymethods]
    impl Boid {
        #[new]
        fn new(pos: &Vec2, vel: &Vec2) -> Self {
            Self(game::Boid::new(pos.0, vel.0))
        }

        #[getter]
        fn pos(&self) -> Vec2 {
            Vec2(self.0.pos)
        }

        #[setter]
        fn set_pos(&mut self, pos: &Vec2) {
            self.0.pos = pos.0;
        }

        #[getter]
        fn vel(&self) -> Vec2 {
            Vec2(self.0.vel)
        }

        #[setter]
        fn set_vel(&mut self, vel: &Vec2) {
            self.0.vel = vel.0;
        }
    }

    #[pyclass]
    struct Particle(rules::Particle);

    #[pymethods]
    impl Particle {
        #[new]
        fn new(vel: &Vec2, life: i32) -> Self {
            Self(rules::Particle::new(vel.0, life))
        }

        #[getter]
        fn pos(&self) -> Vec2 {
            Vec2(self.0.pos)
        }

        #[setter]
        fn set_pos(&mut self, pos: &Vec2) {
            self.0.pos = pos.0;
        }

        #[getter]
        fn vel(&self) -> Vec2 {
            Vec2(self.0.vel)
        }

        #[setter]
        fn set_vel(&mut self, vel: &Vec2) {
            self.0.vel = vel.0;
        }

        #[getter]
        fn life(&self) -> i32 {
            self.0.life
        }

        #[setter]
        fn set_life(&mut self, life: i32) {
            self.0.life = life;
        }
    }

    #[pyclass(frozen)]
    struct Score(rules::Score);

    #[pymethods]
    impl Score {
        #[new]
        fn new(points: i32) -> Self {
            Self(rules::Score::new(points))
        }

        #[getter]
        fn points(&self) -> i32 {
            self.0.points
        }

        fn __lt__(&self, other: &Self) -> bool {
            self.0 < other.0
        }
    }

    #[pyclass(frozen)]
    struct Grid(game::Grid);

    #[pymethods]
    impl Grid {
        #[new]
        fn new(size: i32) -> Self {
            Self(game::Grid::new(size))
        }

        fn neighbours(&self, cell: i32) -> Vec<i32> {
            self.0.neighbours(cell)
        }

        fn cost(&self, cell: i32) -> i32 {
            self.0.cost(cell)
        }
    }

    #[pyclass]
    struct Inventory(rules::Inventory);

    #[pymethods]
    impl Inventory {
        #[new]
        fn new() -> Self {
            Self(rules::Inventory::new())
        }

        fn count(&self, item: &str) -> i32 {
            self.0.count(item)
        }

        fn add(&mut self, item: &str, count: i32) {
            self.0.add(item, count);
        }
    }

    #[pyfunction]
    fn recipe(item: &str) -> BTreeMap<String, i32> {
        rules::recipe(item)
    }

    #[pyclass(frozen, subclass)]
    struct Actor;

    #[pymethods]
    impl Actor {
        #[new]
        #[pyo3(signature = (*_args))]
        fn new(_args: &Bound<'_, pyo3::types::PyTuple>) -> Self {
            Self
        }
    }

    #[pyclass]
    struct World(Vec<Py<Actor>>);

    #[pymethods]
    impl World {
        #[new]
        fn new() -> Self {
            Self(Vec::new())
        }

        fn add(&mut self, actor: Py<Actor>) {
            self.0.push(actor);
        }

        fn tick(&mut self, py: Python<'_>, seconds: f64) -> PyResult<i32> {
            let name = intern!(py, "update");
            game::keep_updated(&mut self.0, |it| {
                it.bind(py).call_method1(name, (seconds,))?.extract()
            })
        }
    }

    #[pyclass]
    struct Bus(rules::Listeners<Py<PyAny>>);

    #[pymethods]
    impl Bus {
        #[new]
        fn new() -> Self {
            Self(rules::Listeners::new())
        }

        fn on(&mut self, event: String, listener: Py<PyAny>) {
            self.0.entry(event).or_default().push(listener);
        }

        fn emit(&self, py: Python<'_>, event: &str, source: &str, amount: i32) -> PyResult<i32> {
            let mut listeners = self.0.get(event).into_iter().flatten();
            listeners.try_fold(amount, |amount, it| {
                it.bind(py).call1((source, amount))?.extract()
            })
        }
    }
}

/// Runs `script` with the hand-written module in place of both of ours.
pub fn by_hand(script: &str) -> Result<Turn> {
    let turn = Python::attach(|py| -> Result<_> {
        let modules = py.import("sys")?.getattr("modules")?;
        let (module, globals) = (wrap_pymodule!(by_hand)(py), PyDict::new(py));
        let ours = [modules.get_item("game")?, modules.get_item("rules")?];
        modules.set_item("game", &module)?;
        modules.set_item("rules", &module)?;
        py.run(&CString::new(script)?, Some(&globals), None)?;
        modules.set_item("game", &ours[0])?;
        modules.set_item("rules", &ours[1])?;
        Ok(globals.as_any().get_item("turn")?.unbind())
    })?;
    Ok(Box::new(move || {
        Ok(Python::attach(|py| turn.bind(py).call0()?.extract())?)
    }))
}
