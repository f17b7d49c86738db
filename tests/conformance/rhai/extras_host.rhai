// Each case sets the scene for the function of its name in tests/suite/extras.rs.

// case: methods_named_like_handle_operations
let sub = extras::Awkward::extend("Sub", #{ destroy: || this.base.destroy() + "!" }).create();

// case: interface_handles
let Doubler = extras::Counter::extend("Doubler", #{ step: |by| { this.count *= by; this.count } });
let watch = extras::Watch(); let scripted = Doubler.create();

// case: object
let store = extras::Store(); store.held = #{ double: |n| n * 2 }; store.note = [1, "a"];

// case: foreign_type
let span = extras::Span(2, 5);

// case: script_raises
fn refuse() { extras::twice(|n| { throw extras::Locked(9); }, 1); }
