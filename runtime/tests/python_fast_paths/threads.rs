//! What the runtime allocates for a view of plain data must not belong to one thread.

use yaga::{Vm, script_export};

#[script_export(module = "shelves", value)]
#[derive(Clone, Default)]
pub struct Shelf {
    heights: Vec<f32>,
}

#[script_export]
impl Shelf {
    #[script(getter)]
    pub fn heights(&self) -> &Vec<f32> {
        &self.heights
    }

    #[script(getter)]
    pub fn heights_mut(&mut self) -> &mut Vec<f32> {
        &mut self.heights
    }
}

#[test]
fn a_view_that_a_getter_lends_can_be_used_and_dropped_on_any_thread() {
    let script = r#"
from concurrent.futures import ThreadPoolExecutor
from shelves import Shelf

def here(work): return work()
def there(work):
    with ThreadPoolExecutor(1) as pool: return pool.submit(work).result()

shelf, views, total = Shelf(), [], 0
shelf.heights.append(2)
for make, use in [(here, there), (there, here), (there, there)] * 50:
    make(lambda: views.append(shelf.heights))
    total += use(lambda: shelf.heights[0] + views[0][0])
    use(views.clear)
"#;
    let vm = Vm::python().unwrap();
    vm.install(yaga::module!("shelves")).unwrap();
    vm.run(script).unwrap();
    vm.collect().unwrap();
    assert_eq!(vm.get::<f64>("total").unwrap(), 600.0);
}
