import audio
mixer, sounds = audio.Mixer(), audio.Sound.live

# case: one_pointer_is_one_object
sound = mixer.load(); eq(mixer.sounds[0], sound); eq(mixer.solo, sound); eq(mixer.load() == sound, False)
assert mixer.sounds[0] is sound

# case: views_reach_the_value
sound = mixer.load(); notes = sound.notes; sound.notes[0] = 5; notes[1] = 6
eq(mixer.solo.notes, [5, 6, 3]); eq(sound.notes, notes)
voice = audio.Voice(); mixer.lead = voice; mixer.lead.notes[0] = 1; eq(voice.notes, [1, 8]); eq(voice.notes, voice.notes)

# case: a_script_makes_one_for_the_engine
sound = audio.Sound(); notes = sound.notes; sound.mood = "glad"; mixer.add(sound); notes[0] = 1
eq(mixer.solo, sound); eq(mixer.solo.notes, [1, 8]); eq(mixer.solo.mood, "glad")
mixer.solo = audio.Sound([4]); sound.append(mixer.solo); eq(sound.notes, [1, 8, 4])

# case: script_fields_live_while_the_engine_holds_it
sound = mixer.load(); sound.mood = "glad"; sound = None
voice = audio.Voice(); voice.mood = "sad"; mixer.lead = voice; voice = None
collect(); yaga.collect(); eq([mixer.solo.mood, mixer.lead.mood], ["glad", "sad"])
mixer.solo = None; yaga.collect(); eq(sounds(), 0)

# case: script_fields_survive_a_second_handing_over
sound = mixer.load(); sound.mood = "glad"; mixer.solo = None; yaga.collect()
mixer.add(sound); sound = None; collect(); yaga.collect(); eq(mixer.solo.mood, "glad")

# case: without_script_fields_it_goes_at_once
mixer.load(); mixer.solo = None; collect(); eq(sounds(), 0)

# case: dropped_pointers_do_not_pile_up
for _ in range(300): mixer.load().mood = "glad"; mixer.solo = None
collect(); eq(sounds() <= 40, True)

# case: subclasses_keep_their_overrides
class Long(audio.Sound):
    def length(self): return super().length() * 10
mixer.add(Long())
mixer.load(); collect(); yaga.collect(); eq(mixer.total(), 23)

# case: a_derived_native_class_does_not_fit
with fails(TypeError, "Mixer.add: sound", "cannot hold a derived class"): mixer.add(audio.Echo())

# case: the_engines_borrow_is_an_error
sound = mixer.load()
with fails("Sound.notes", "borrowed by the engine"): mixer.hold(lambda: sound.notes)
with fails("Sound.length", "already borrowed"): sound.play(lambda: sound.length())
eq(sound.length(), 3)

# case: reentry_on_a_mutex_is_an_error
voice = audio.Voice(); other = audio.Voice()
with fails("Voice.volume", "already borrowed"): voice.sing(lambda: voice.volume)
with fails("Voice.follow", "already borrowed"): voice.sing(lambda: other.follow(voice))
with fails("Voice.follow", "already borrowed"): voice.follow(voice)
voice.swell(lambda: other.follow(voice))
eq(other.volume, 1.0)

# case: the_engines_own_lock_is_an_error
voice = audio.Voice(); mixer.lead = voice
with fails("Voice.volume", "stayed locked"): mixer.hold(lambda: (yaga.collect(), voice.volume))
eq(voice.volume, 0.0)

# case: cycles_through_a_pointer_are_collected
sound = mixer.load(); sound.owner = mixer; sound = None
yaga.collect(); eq(mixer.solo.owner, mixer); mixer = None; yaga.collect(); eq(sounds(), 0)
def tie(m): m.load().on_end = lambda: m
tie(audio.Mixer())
eq(sounds(), 1); yaga.collect(); eq(sounds(), 0)

# case: script_fields_follow_an_upgraded_weak_pointer
voice = audio.Voice(); voice.mood = "sad"; yaga.collect(); voice.take_lead(mixer); voice = None
collect(); yaga.collect(); eq(mixer.lead.mood, "sad")

# case: a_borrowed_cell_is_not_passed_on
sound = mixer.load()
with fails("Sound.append", "already borrowed"): sound.append(sound)
