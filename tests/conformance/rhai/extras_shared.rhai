let mixer = audio::Mixer();
fn sounds() { audio::Sound::live() }
fn collect() {}

// case: one_pointer_is_one_object
let sound = mixer.load(); eq(mixer.sounds[0], sound); eq(mixer.solo, sound); eq(mixer.load() == sound, false);

// case: views_reach_the_value
let sound = mixer.load(); let notes = sound.notes; sound.notes[0] = 5; notes[1] = 6;
eq(mixer.solo.notes, [5, 6, 3]); eq(sound.notes, notes);
let voice = audio::Voice(); mixer.lead = voice; mixer.lead.notes[0] = 1; eq(voice.notes, [1, 8]); eq(voice.notes, voice.notes);

// case: a_script_makes_one_for_the_engine
let sound = audio::Sound(); let notes = sound.notes; sound.mood = "glad"; mixer.add(sound); notes[0] = 1;
eq(mixer.solo, sound); eq(mixer.solo.notes, [1, 8]); eq(mixer.solo.mood, "glad");
mixer.solo = audio::Sound([4]); sound.append(mixer.solo); eq(sound.notes, [1, 8, 4]);

// case: script_fields_live_while_the_engine_holds_it
let sound = mixer.load(); sound.mood = "glad"; sound = ();
let voice = audio::Voice(); voice.mood = "sad"; mixer.lead = voice; voice = ();
collect(); yaga::collect(); eq([mixer.solo.mood, mixer.lead.mood], ["glad", "sad"]);
mixer.solo = (); yaga::collect(); eq(sounds(), 0);

// case: script_fields_survive_a_second_handing_over
let sound = mixer.load(); sound.mood = "glad"; mixer.solo = (); yaga::collect();
mixer.add(sound); sound = (); collect(); yaga::collect(); eq(mixer.solo.mood, "glad");

// case: without_script_fields_it_goes_at_once
mixer.load(); mixer.solo = (); collect(); eq(sounds(), 0);

// case: dropped_pointers_do_not_pile_up
for i in 0..300 { let sound = mixer.load(); sound.mood = "glad"; mixer.solo = (); }
collect(); eq(sounds() <= 40, true);

// case: subclasses_keep_their_overrides
let Long = audio::Sound::extend("Long", #{ length: || this.base.length() * 10 });
mixer.add(Long.create());
mixer.load(); collect(); yaga::collect(); eq(mixer.total(), 23);

// case: a_derived_native_class_does_not_fit
fails(|| { mixer.add(audio::Echo()); }, "Mixer.add: sound", "cannot hold a derived class");

// case: the_engines_borrow_is_an_error
let sound = mixer.load();
fails(|| mixer.hold(|| sound.notes), "Sound.notes", "borrowed by the engine");
fails(|| sound.play(|| sound.length()), "Sound.length", "already borrowed");
eq(sound.length(), 3);

// case: reentry_on_a_mutex_is_an_error
let voice = audio::Voice(); let other = audio::Voice();
fails(|| voice.sing(|| voice.volume), "Voice.volume", "already borrowed");
fails(|| voice.sing(|| other.follow(voice)), "Voice.follow", "already borrowed");
fails(|| { voice.follow(voice); }, "Voice.follow", "already borrowed");
voice.swell(|| other.follow(voice));
eq(other.volume, 1.0);

// case: the_engines_own_lock_is_an_error
let voice = audio::Voice(); mixer.lead = voice;
fails(|| mixer.hold(|| { yaga::collect(); voice.volume }), "Voice.volume", "stayed locked");
eq(voice.volume, 0.0);

// case: cycles_through_a_pointer_are_collected
let sound = mixer.load(); sound.owner = mixer; sound = ();
yaga::collect(); eq(mixer.solo.owner, mixer); mixer = (); yaga::collect(); eq(sounds(), 0);

// case: script_fields_follow_an_upgraded_weak_pointer
let voice = audio::Voice(); voice.mood = "sad"; yaga::collect(); voice.take_lead(mixer); voice = ();
yaga::collect(); eq(mixer.lead.mood, "sad");

// case: a_borrowed_cell_is_not_passed_on
let sound = mixer.load();
fails(|| sound.append(sound), "Sound.append", "already borrowed");
