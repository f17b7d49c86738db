//! `module audio`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Mutex, Weak};

use yaga::{Handle, Result};

yaga::include_bindings!("audio");

pub type SoundRef = Rc<RefCell<Sound>>;
pub type VoiceRef = Arc<Mutex<Voice>>;

thread_local!(static LIVE: Cell<u32> = const { Cell::new(0) });

pub struct Sound {
    pub notes: Vec<i32>,
    pub on_end: Option<Listener>,
}

impl Sound {
    pub fn new(notes: Vec<i32>) -> Self {
        LIVE.set(LIVE.get() + 1);
        Self {
            notes,
            on_end: None,
        }
    }

    pub fn live() -> u32 {
        LIVE.get()
    }

    fn play(&mut self, listener: &Listener) -> Result<()> {
        listener.call()
    }

    fn length(&self) -> usize {
        self.notes.len()
    }

    fn append(&mut self, other: &SoundRef) {
        self.notes.extend(&other.borrow().notes);
    }
}

impl Drop for Sound {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
    }
}

pub struct Echo(Sound);

impl Echo {
    fn new() -> Self {
        Self(Sound::new(Vec::new()))
    }
}

impl AsRef<Sound> for Echo {
    fn as_ref(&self) -> &Sound {
        &self.0
    }
}

impl AsMut<Sound> for Echo {
    fn as_mut(&mut self) -> &mut Sound {
        &mut self.0
    }
}

pub struct Voice {
    pub notes: Vec<i32>,
    pub volume: f32,
    itself: Weak<Mutex<Self>>,
}

impl Voice {
    pub fn new() -> VoiceRef {
        let (notes, volume) = (vec![7, 8], 0.0);
        Arc::new_cyclic(|itself| {
            Mutex::new(Self {
                notes,
                volume,
                itself: Weak::clone(itself),
            })
        })
    }

    fn sing(&mut self, listener: &Listener) -> Result<()> {
        listener.call()
    }

    fn follow(&mut self, other: &VoiceRef) {
        self.volume = other.lock().unwrap().volume;
    }

    fn take_lead(&self, mixer: &mut Mixer) {
        mixer.lead = self.itself.upgrade();
    }

    fn swell(this: &VoiceRef, listener: &Listener) -> Result<()> {
        this.lock().unwrap().volume += 1.0;
        listener.call()
    }
}

#[derive(Default)]
pub struct Mixer {
    pub sounds: Vec<SoundRef>,
    pub lead: Option<VoiceRef>,
}

impl Mixer {
    fn new() -> Self {
        Self::default()
    }

    fn solo(&self) -> Option<&SoundRef> {
        self.sounds.first()
    }

    fn set_solo(&mut self, sound: Option<SoundRef>) {
        self.sounds = sound.into_iter().collect();
    }

    fn add(&mut self, sound: SoundRef) {
        self.sounds.push(sound);
    }

    fn load(&mut self) -> SoundRef {
        let sound = Rc::new(RefCell::new(Sound::new(vec![1, 2, 3])));
        self.sounds.push(Rc::clone(&sound));
        sound
    }

    fn total(&self) -> Result<i32> {
        let sounds = self.sounds.iter().map(Handle::from_rc);
        sounds.map(|sound| sound.length()).sum()
    }

    fn hold(&self, listener: &Listener) -> Result<()> {
        let _sound = self.sounds.first().map(|it| it.borrow_mut());
        let _lead = self.lead.as_ref().map(|it| it.lock());
        listener.call()
    }
}
