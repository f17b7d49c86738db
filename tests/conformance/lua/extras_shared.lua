local audio = require "audio"
local mixer, sounds = audio.Mixer(), audio.Sound.live

-- case: one_pointer_is_one_object
local sound = mixer:load(); eq(mixer.sounds[1], sound); eq(mixer.solo, sound); eq(mixer:load() == sound, false)
assert(rawequal(mixer.sounds[1], sound))

-- case: views_reach_the_value
local sound = mixer:load(); local notes = sound.notes; sound.notes[1] = 5; notes[2] = 6
eq(mixer.solo.notes, { 5, 6, 3 }); eq(sound.notes, notes)
local voice = audio.Voice(); mixer.lead = voice; mixer.lead.notes[1] = 1; eq(voice.notes, { 1, 8 }); eq(voice.notes, voice.notes)

-- case: a_script_makes_one_for_the_engine
local sound = audio.Sound(); local notes = sound.notes; sound.mood = "glad"; mixer:add(sound); notes[1] = 1
eq(mixer.solo, sound); eq(mixer.solo.notes, { 1, 8 }); eq(mixer.solo.mood, "glad")
mixer.solo = audio.Sound({ 4 }); sound:append(mixer.solo); eq(sound.notes, { 1, 8, 4 })

-- case: script_fields_live_while_the_engine_holds_it
local sound = mixer:load(); sound.mood = "glad"; sound = nil
local voice = audio.Voice(); voice.mood = "sad"; mixer.lead = voice; voice = nil
collect(); yaga.collect(); eq({ mixer.solo.mood, mixer.lead.mood }, { "glad", "sad" })
mixer.solo = nil; yaga.collect(); eq(sounds(), 0)

-- case: script_fields_survive_a_second_handing_over
local sound = mixer:load(); sound.mood = "glad"; mixer.solo = nil; yaga.collect()
mixer:add(sound); sound = nil; collect(); yaga.collect(); eq(mixer.solo.mood, "glad")

-- case: without_script_fields_it_goes_at_once
mixer:load(); mixer.solo = nil; collect(); eq(sounds(), 0)

-- case: dropped_pointers_do_not_pile_up
for _ = 1, 300 do mixer:load().mood = "glad"; mixer.solo = nil end
collect(); eq(sounds() <= 40, true)

-- case: subclasses_keep_their_overrides
local Long = audio.Sound:extend("Long")
function Long:length() return audio.Sound.length(self) * 10 end
mixer:add(Long())
mixer:load(); collect(); yaga.collect(); eq(mixer:total(), 23)

-- case: a_derived_native_class_does_not_fit
fails(function() mixer:add(audio.Echo()) end, "Mixer.add: sound", "cannot hold a derived class")

-- case: the_engines_borrow_is_an_error
local sound = mixer:load()
fails(function() mixer:hold(function() return sound.notes end) end, "Sound.notes", "borrowed by the engine")
fails(function() sound:play(function() sound:length() end) end, "Sound.length", "already borrowed")
eq(sound:length(), 3)

-- case: reentry_on_a_mutex_is_an_error
local voice = audio.Voice(); local other = audio.Voice()
fails(function() voice:sing(function() voice.volume = 1 end) end, "Voice.volume", "already borrowed")
fails(function() voice:sing(function() other:follow(voice) end) end, "Voice.follow", "already borrowed")
fails(function() voice:follow(voice) end, "Voice.follow", "already borrowed")
voice:swell(function() other:follow(voice) end)
eq(other.volume, 1.0)

-- case: the_engines_own_lock_is_an_error
local voice = audio.Voice(); mixer.lead = voice
fails(function() mixer:hold(function() yaga.collect(); return voice.volume end) end, "Voice.volume", "stayed locked")
eq(voice.volume, 0.0)

-- case: cycles_through_a_pointer_are_collected
local sound = mixer:load(); sound.owner = mixer; sound = nil
yaga.collect(); eq(mixer.solo.owner, mixer); mixer = nil; yaga.collect(); eq(sounds(), 0)
do local m = audio.Mixer(); m:load().on_end = function() return m end end
eq(sounds(), 1); yaga.collect(); eq(sounds(), 0)

-- case: script_fields_follow_an_upgraded_weak_pointer
local voice = audio.Voice(); voice.mood = "sad"; yaga.collect(); voice:take_lead(mixer); voice = nil
collect(); yaga.collect(); eq(mixer.lead.mood, "sad")

-- case: a_borrowed_cell_is_not_passed_on
local sound = mixer:load()
fails(function() sound:append(sound) end, "Sound.append", "already borrowed")
