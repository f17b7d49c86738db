// case: a_lent_element_notices_a_reordering
let held = ();
let hold = || { port::set_wrecks([port::Point(1, 0), port::Point(2, 0)]); held = port::wrecks()[0]; };
let write = || { held.y = 9; };

// case: a_task_waits_for_a_future
fn sail(height) { try { return yaga::wait(port::tide(height)); } catch (error) { return error; } }
