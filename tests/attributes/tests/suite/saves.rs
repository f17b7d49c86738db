//! State that scripts do not see, and types that change between a save and a load.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::{Handle, Object, Result, Save, SaveFields, script_export};

use crate::stage::each;

#[script_export(value, module = "saved")]
#[derive(Clone, Default)]
pub struct Sealed {
    pub shown: u32,
    _hidden: bool,
}

#[script_export(value, module = "saved")]
#[derive(Clone, Default, PartialEq)]
pub struct Compared {
    pub shown: u32,
    hidden: bool,
}

#[script_export(value, module = "saved")]
#[derive(Clone, Default)]
pub struct Dice {
    pub sides: u32,
    seed: u64,
}

impl Save for Dice {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        fields.set("seed", &self.seed)
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        let seed = fields.get("seed")?;
        Ok(Self { sides: 0, seed })
    }
}

#[script_export(value, remote = glam::IVec3, module = "saved")]
struct Cell {
    pub x: i32,
    pub y: i32,
}

#[script_export(opaque, module = "saved")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ticket(u32);

#[test]
fn hidden_fields_are_never_dropped() {
    let refused = |result: Result<Vec<u8>>| result.unwrap_err().to_string().contains("yaga::Save");
    assert!(refused(yaga::save(&Sealed::default())));
    assert!(refused(yaga::save(&Ticket(1))));
    let (shown, hidden) = (1, true);
    assert!(refused(yaga::save(&Compared { shown, hidden })));
    assert!(refused(yaga::save(&glam::IVec3::new(1, 2, 3))));

    let flat = glam::IVec3::new(1, 2, 0);
    let bytes = yaga::save(&flat).unwrap();
    assert_eq!(yaga::load::<glam::IVec3>(&bytes, &[]).unwrap(), flat);
    let (sides, seed) = (6, u64::MAX);
    let dice: Dice = yaga::load(&yaga::save(&Dice { sides, seed }).unwrap(), &[]).unwrap();
    assert_eq!((dice.sides, dice.seed), (sides, seed));
}

/// A class as one release had it.
#[script_export(save, module = "saved")]
#[derive(Default)]
pub struct OldChest {
    pub gold: u32,
    pub coins: u32,
    pub size: u32,
    pub dust: bool,
}

impl Save for OldChest {
    fn save(&self, _: &mut SaveFields) -> Result<()> {
        Ok(())
    }

    fn load(_: &SaveFields) -> Result<Self> {
        Ok(Self::default())
    }
}

/// The same class later.
#[script_export(save, module = "saved")]
pub struct NewChest {
    pub added: u32,
    pub silver: u32,
    pub size: String,
    pub gold: u32,
    pub label: String,
}

impl Save for NewChest {
    fn save(&self, _: &mut SaveFields) -> Result<()> {
        Ok(())
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        let size = fields.get::<u32>("size").map(|it| format!("{it} litres"));
        Ok(Self {
            added: 7,
            silver: fields.get::<Option<u32>>("coins")?.unwrap_or(0),
            size: size.or_else(|_| fields.get("size"))?,
            gold: 0,
            label: String::new(),
        })
    }
}

/// Makes a save of an `OldChest` into one that names `NewChest`.
fn rename(mut bytes: Vec<u8>) -> Vec<u8> {
    let at = bytes.windows(3).position(|it| it == b"Old").unwrap();
    bytes[at..at + 3].copy_from_slice(b"New");
    let end = bytes.len() - 5;
    assert_eq!((bytes[15], bytes[end]), (0x5b, 0x1a), "the frame's layout");
    let sum = crc32fast::hash(&bytes[24..end]).to_be_bytes();
    [&bytes[..=end], &sum].concat()
}

#[test]
fn a_class_may_change() {
    each(&yaga::module!("saved"), |stage| {
        let old = Handle::new(OldChest {
            gold: 1,
            coins: 2,
            size: 3,
            dust: true,
        });
        stage.set("old", old.clone()).unwrap();
        stage.does("old.label = \"mine\"");
        let heard = Rc::new(RefCell::new(Vec::new()));
        let log = Rc::clone(&heard);
        let listen = move |message: &yaga::Message| log.borrow_mut().push(message.to_string());
        stage.on_report(listen).unwrap();

        let bytes = rename(yaga::save(&old).unwrap());
        let new: Handle<NewChest> = yaga::load(&bytes, &[stage]).unwrap();
        let new = new.borrow().unwrap();
        assert_eq!((new.gold, new.silver, new.added), (1, 2, 7));
        assert_eq!((&*new.size, &*new.label), ("3 litres", "mine"));
        let heard = heard.borrow();
        assert!(matches!(&heard[..], [only] if only.contains("NewChest.dust")));
    });
}

#[script_export(save, module = "saved")]
pub struct Ring {
    pub data: Object,
    first: Option<Handle<Ring>>,
}

impl Save for Ring {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        fields.set("first", &self.first)
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        Ok(Self {
            data: Object::default(),
            first: fields.get("first")?,
        })
    }
}

#[test]
fn private_cycles_and_script_values() {
    each(&yaga::module!("saved"), |stage| {
        let ring = Handle::new(Ring {
            data: Object::default(),
            first: None,
        });
        ring.borrow_mut().unwrap().first = Some(ring.clone());
        stage.set("ring", ring.clone()).unwrap();
        stage.does("ring.data = [1, 2]");
        let twin: Handle<Ring> = yaga::load(&yaga::save(&ring).unwrap(), &[stage]).unwrap();
        assert!(twin != ring && twin.borrow().unwrap().first.as_ref() == Some(&twin));
        let data = twin.borrow().unwrap().data.to::<Vec<i32>>();
        assert_eq!(data.unwrap(), [1, 2]);
        for handle in [ring, twin] {
            handle.borrow_mut().unwrap().first = None;
        }
    });
}

#[script_export(untagged, module = "saved")]
#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    Small(u8),
    Large(u64),
}

#[script_export(save, module = "saved")]
pub struct Link {
    pub next: Option<Rc<RefCell<Link>>>,
    pub amount: Amount,
    owner: Option<Rc<RefCell<OldChest>>>,
}

impl Save for Link {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        fields.set("owner", &self.owner)
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        Ok(Self {
            next: None,
            amount: Amount::Small(0),
            owner: fields.get("owner")?,
        })
    }
}

#[test]
fn the_engines_own_pointers_and_untagged_enums() {
    let link = Rc::new(RefCell::new(Link {
        next: None,
        amount: Amount::Large(3),
        owner: Some(Rc::default()),
    }));
    link.borrow_mut().next = Some(Rc::clone(&link));
    let twin: Rc<RefCell<Link>> = yaga::load(&yaga::save(&link).unwrap(), &[]).unwrap();
    link.borrow_mut().next = None;
    let next = twin.borrow_mut().next.take().unwrap();
    assert!(Rc::ptr_eq(&next, &twin) && !Rc::ptr_eq(&twin, &link));
    assert!(twin.borrow().owner.is_some());
    assert_eq!(twin.borrow().amount, Amount::Large(3));
}
