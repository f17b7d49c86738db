//! The cases on `extras.idl` that need the host. Each follows its script in `extras_host.*`.

use std::process::Command;

use conformance::extras::{
    Awkward, AwkwardExt, Clock, Counter, CounterExt, Locked, NamedExt, Store, Watch,
};
use yaga::{Handle, Object, Result, Value};

use super::stage::{Stage, drivers, fails};
use crate::cases;

drivers![
    methods_named_like_handle_operations,
    interface_handles,
    object,
    foreign_type,
    script_raises,
    deprecated_warns_once
];

fn methods_named_like_handle_operations(vm: Stage) -> Result<()> {
    let native = Handle::new(Awkward::new());
    assert_eq!(native.destroy()?, "destroy");
    assert_eq!(AwkwardExt::clone(&native)?, "clone");
    assert_eq!(AwkwardExt::borrow(&native)?, "borrow");
    assert_eq!(vm.get::<Handle<Awkward>>("sub")?.destroy()?, "destroy!");
    assert!(Handle::is_alive(&native));
    Ok(())
}

fn interface_handles(vm: Stage) -> Result<()> {
    let watch: Handle<dyn Clock> = vm.get("watch")?;
    let counter: Handle<dyn Counter> = Handle::upcast(&watch)?;
    counter.set_count(5)?;
    assert_eq!((counter.step(2)?, watch.name()?.as_str()), (7, "watch"));
    assert_eq!(vm.eval::<i32>("watch.count")?, 7);
    assert!(Handle::downcast::<Watch>(&counter).is_some());

    let scripted: Handle<dyn Counter> = vm.get("scripted")?;
    scripted.set_count(5)?;
    assert_eq!((scripted.step(2)?, scripted.count()?), (10, 10));
    assert!(Handle::downcast::<dyn Clock>(&scripted).is_none());
    Ok(())
}

fn object(vm: Stage) -> Result<()> {
    let store: Handle<Store> = vm.get("store")?;
    let (held, note) = store
        .borrow()
        .map(|it| (it.held.clone(), it.note.clone()))?;
    assert_eq!(
        note,
        Value::List(vec![Value::Int(1), Value::String("a".into())])
    );
    assert_eq!(held.get::<Object>("double")?.call::<_, i32>((4,))?, 8);
    assert_eq!(held.get::<Option<i32>>("absent")?, None);
    fails(held.get::<i32>("absent"), &["absent"]);
    fails(held.call_method::<(), ()>("absent", ()), &["absent"]);
    fails(held.call::<(), ()>(()), &[]);
    Ok(())
}

fn foreign_type(vm: Stage) -> Result<()> {
    assert_eq!(vm.get::<std::ops::Range<i32>>("span")?, 2..5);
    vm.set("span", 7..9)?;
    assert_eq!(vm.eval::<i32>("span.start")?, 7);
    Ok(())
}

fn script_raises(vm: Stage) -> Result<()> {
    let error = fails(vm.function::<(), ()>("refuse")?.call(()), &["Locked"]);
    assert_eq!(error.exception::<Locked>().map(|it| it.tries), Some(9));
    Ok(())
}

fn deprecated_warns_once(vm: Stage) -> Result<()> {
    // The warning goes to stderr, so another process runs the case that uses the name twice.
    let name = format!("{}::extras_names::deprecated", cases::folder(vm.language()));
    drop(vm);
    let child = Command::new(std::env::current_exe()?)
        .args(["--exact", &name])
        .output()?;
    let stderr = String::from_utf8_lossy(&child.stderr);
    assert_eq!(
        stderr.matches("deprecated: use shout").count(),
        1,
        "{stderr}"
    );
    Ok(())
}
