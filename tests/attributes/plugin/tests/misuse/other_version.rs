// The first line of a file from another version of the generator.
yaga::__private::generated_by!("0.0.1");

fn main() {}
