//! The host's side of classes that the engine keeps in pointers of its own.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use conformance::audio::{Sound, SoundRef, Voice, VoiceRef};
use yaga::{Handle, Result};

use super::stage::{Stage, drivers, fails};

drivers![
    the_host_passes_pointers,
    every_keeper_crosses_alone_or_in_a_container,
    another_threads_lock_is_waited_for,
    a_mutex_is_poisoned_by_a_panic,
    destroying_only_withdraws_it,
    some_objects_cannot_move_into_a_pointer,
    the_pointer_outlives_the_vm,
    script_fields_survive_an_upgrade
];

fn sound() -> SoundRef {
    Rc::new(RefCell::new(Sound::new(vec![7, 8])))
}

fn the_host_passes_pointers(vm: Stage) -> Result<()> {
    let (sound, voice) = (sound(), Voice::new());
    vm.set("sound", Rc::clone(&sound))?;
    vm.set("voices", vec![Arc::clone(&voice)])?;
    vm.run(vm.pick(
        "sound.notes[1] = 1; voices[1].notes[1] = 2; function same(it) return it end",
        "sound.notes[0] = 1; voices[0].notes[0] = 2; same = lambda it: it",
        "sound.notes[0] = 1; voices[0].notes[0] = 2; fn same(it) { it }",
    ))?;
    assert_eq!(sound.borrow().notes, [1, 8]);
    assert_eq!(voice.lock().unwrap().notes, [2, 8]);
    assert!(Rc::ptr_eq(&vm.get("sound")?, &sound));
    assert!(vm.get::<Handle<Sound>>("sound")? == Handle::from_rc(&sound));
    let same = vm.function::<(VoiceRef,), Option<VoiceRef>>("same")?;
    assert!(Arc::ptr_eq(
        &same.call((Arc::clone(&voice),))?.unwrap(),
        &voice
    ));
    Ok(())
}

fn every_keeper_crosses_alone_or_in_a_container(vm: Stage) -> Result<()> {
    fn cross<P: Clone + 'static>(
        vm: &Stage,
        make: fn() -> P,
        is: fn(&P, &P) -> bool,
    ) -> Result<()> {
        let (a, b) = (make(), make());
        vm.set("one", a.clone())?;
        assert!(is(&vm.get("one")?, &a));
        vm.set("one", Some(b.clone()))?;
        assert!(is(&vm.get::<Option<P>>("one")?.unwrap(), &b));
        let same = vm.function::<(Option<P>,), Option<P>>("same")?;
        assert!(same.call((None,))?.is_none());
        vm.set("all", vec![b.clone(), a.clone(), b.clone()])?;
        let mut all: Vec<P> = vm.get("all")?;
        all.push(a.clone());
        assert!(all.len() == 4 && all.iter().zip([&b, &a, &b, &a]).all(|(x, y)| is(x, y)));
        vm.set("all", Vec::<P>::new())?;
        assert!(vm.get::<Vec<P>>("all")?.is_empty());
        fails(vm.get::<Vec<P>>("one"), &["expected sequence<"]);
        let mixed = vm.eval::<Vec<P>>(vm.pick("{one, 5}", "[one, 5]", "[one, 5]"));
        fails(mixed, &[vm.pick("[2]", "[1]", "[1]"), "expected"]);
        Ok(())
    }
    vm.run(vm.pick(
        "function same(it) return it end",
        "same = lambda it: it",
        "fn same(it) { it }",
    ))?;
    cross(&vm, || Handle::new(Sound::new(Vec::new())), Handle::eq)?;
    cross(&vm, sound, Rc::ptr_eq)?;
    cross(&vm, Voice::new, Arc::ptr_eq)?;
    drop(vm);
    assert_eq!(Sound::live(), 0);
    Ok(())
}

fn another_threads_lock_is_waited_for(vm: Stage) -> Result<()> {
    let voice = Voice::new();
    vm.set("voice", Arc::clone(&voice))?;
    let (locked, is_locked) = mpsc::channel();
    let audio = std::thread::spawn(move || {
        let mut voice = voice.lock().unwrap();
        locked.send(()).unwrap();
        std::thread::sleep(Duration::from_millis(20));
        voice.volume = 0.5;
    });
    is_locked.recv().unwrap();
    assert_eq!(vm.eval::<f32>("voice.volume")?, 0.5);
    audio.join().unwrap();
    Ok(())
}

fn a_mutex_is_poisoned_by_a_panic(vm: Stage) -> Result<()> {
    let voice = Voice::new();
    vm.set("voice", Arc::clone(&voice))?;
    let outcome = std::panic::catch_unwind(|| {
        let _locked = voice.lock();
        std::panic::resume_unwind(Box::new(()));
    });
    assert!(outcome.is_err());
    fails(
        vm.eval::<f32>("voice.volume"),
        &["Voice.volume", "poisoned"],
    );
    voice.clear_poison();
    assert_eq!(vm.eval::<f32>("voice.volume")?, 0.0);
    Ok(())
}

fn destroying_only_withdraws_it(vm: Stage) -> Result<()> {
    let sound = sound();
    let handle = Handle::from_rc(&sound);
    vm.set("sound", Rc::clone(&sound))?;
    vm.run("sound.mood = 1;")?;
    fails(Handle::take(&handle), &["shared pointer"]);
    let borrow = handle.borrow()?;
    fails(Handle::destroy(&handle), &["borrowed"]);
    drop(borrow);
    Handle::destroy(&handle)?;
    assert_eq!(Rc::strong_count(&sound), 1);
    fails(vm.eval::<Vec<i32>>("sound.notes"), &["Sound was destroyed"]);
    vm.set("sound", sound)?;
    assert_eq!(vm.eval::<Vec<i32>>("sound.notes")?, [7, 8]);
    Ok(())
}

fn some_objects_cannot_move_into_a_pointer(vm: Stage) -> Result<()> {
    vm.set("sound", sound())?;
    fails(vm.get::<Arc<Mutex<Sound>>>("sound"), &["already in an `Rc"]);
    Handle::lend(&mut Sound::new(Vec::new()), |lent| {
        fails(Handle::to_rc(lent), &["only lent"]);
    });
    let owned = Handle::new(Sound::new(vec![1]));
    let borrow = owned.borrow()?;
    fails(Handle::to_rc(&owned), &["borrowed"]);
    assert_eq!(borrow.notes, [1]);
    Ok(())
}

fn the_pointer_outlives_the_vm(vm: Stage) -> Result<()> {
    let sound = sound();
    vm.set("sound", Rc::clone(&sound))?;
    vm.run("sound.mood = 1;")?;
    drop(vm);
    assert_eq!(Rc::strong_count(&sound), 1);
    drop(sound);
    assert_eq!(Sound::live(), 0);
    Ok(())
}

fn script_fields_survive_an_upgrade(vm: Stage) -> Result<()> {
    let mut sound = sound();
    vm.set("sound", Rc::clone(&sound))?;
    vm.run("sound.mood = 1;")?;
    for _ in 0..3 {
        let weak = Rc::downgrade(&sound);
        drop(sound);
        vm.collect()?;
        sound = weak.upgrade().unwrap();
        vm.forget("sound")?;
        vm.collect()?;
        vm.set("sound", Rc::clone(&sound))?;
        assert_eq!(vm.eval::<i32>("sound.mood")?, 1);
    }
    let weak = Rc::downgrade(&sound);
    drop(sound);
    vm.forget("sound")?;
    vm.collect()?;
    assert!(weak.upgrade().is_none());
    Ok(())
}
