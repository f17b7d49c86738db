use yaga::script_export;

pub struct Socket;

#[script_export]
pub fn close(_sockets: Vec<Socket>) {}

fn main() {
    close(vec![Socket]);
}
