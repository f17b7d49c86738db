// The shared thunks are sound only while no other crate can implement these two. The recorded
// errors say that they are private, so renaming one fails this test.
use yaga::__private::Load;
use yaga::__private::Pass;

fn main() {}
