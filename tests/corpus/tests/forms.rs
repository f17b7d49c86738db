//! Each form of user code in `forms.idl` is reached, from scripts and from Rust.

use corpus_check::forms::{self, DeckExt, Named, NamedExt, Splitter, TooLow};
use yaga::{Handle, Language, Vm};

/// Runs the script for each language, and then `check`.
fn after_each_script(check: impl Fn(&Vm) -> yaga::Result<()>) {
    for language in Language::enabled() {
        let vm = Vm::new(language).unwrap();
        vm.install(forms::module()).unwrap();
        let result = vm.run_file(format!("tests/scripts/forms.{}", language.extension()));
        if let Err(error) = result.and_then(|()| check(&vm)) {
            panic!("{language}: {error}");
        }
    }
}

#[test]
fn scripts_reach_each_form_and_rust_reaches_their_overrides() {
    after_each_script(|vm| {
        let deck: Handle<forms::Deck> = vm.get("deck")?;
        assert_eq!(
            DeckExt::clone(&deck, Some("!"), &[1], &deck)?,
            "mine! [1] 3"
        );

        assert_eq!(deck.take_from(None)?, 3);
        let error = deck.take_from(Some(&deck)).unwrap_err();
        assert_eq!(error.kind(), yaga::ErrorKind::Borrow);

        let mut count = 1;
        let guest: Handle<dyn Named> = vm.get("guest")?;
        assert_eq!(guest.greet("host", &mut count)?, "hello host");
        assert_eq!(count, 101);

        let splitter: Splitter = vm.get("splitter")?;
        assert_eq!(splitter.call("x")?, (7, "x!".into()));
        Ok(())
    });
}

#[test]
fn a_variant_that_the_idl_leaves_out_is_an_error() {
    after_each_script(|vm| {
        vm.set("failure", std::io::ErrorKind::Other)?;
        let error = vm.set("failure", std::io::ErrorKind::TimedOut).unwrap_err();
        assert!(error.to_string().contains("not exported"), "{error}");
        Ok(())
    });
}

#[test]
fn an_interface_is_implemented_in_rust() -> yaga::Result<()> {
    struct Echo(String);
    impl Named for Echo {
        fn greet(&self, who: &str, count: &mut i32) -> yaga::Result<String> {
            *count -= 1;
            Ok(format!("{}{who}", self.0))
        }

        fn name(&self) -> yaga::Result<String> {
            Ok(self.0.clone())
        }

        fn set_name(&mut self, name: &str) -> yaga::Result<()> {
            self.0 = name.into();
            Ok(())
        }
    }
    let (echo, mut count) = (<dyn Named>::new(Echo(String::new())), 0);
    echo.set_name("a")?;
    assert_eq!(echo.name()?, "a");
    assert_eq!((echo.greet("b", &mut count)?, count), ("ab".into(), -1));
    Ok(())
}

#[test]
fn a_callback_wraps_a_closure() {
    let splitter = Splitter::new(|text| Ok((1, text.to_uppercase())));
    assert_eq!(splitter.call("a").unwrap(), (1, "A".into()));
}

#[test]
fn a_set_of_exceptions_is_the_exception_inside_it() {
    let set = forms::TooLowOrTooHigh::from(TooLow { by: 2 });
    assert_eq!(set.to_string(), "TooLow(by=2)");
    assert_eq!(yaga::Error::from(set).exception(), Some(&TooLow { by: 2 }));
}

#[test]
fn a_bound_type_in_a_struct_starts_from_the_idl_default() {
    let holder = forms::Holder::default();
    assert_eq!(holder.order, std::cmp::Ordering::Equal);
    assert_eq!(holder.noise, forms::Sound::Beep { pitch: 440 });
}
