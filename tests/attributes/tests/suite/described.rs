//! Modules that are described at run time. The Bevy plugin's tests cover every kind of type.

use std::any::{Any, TypeId};

use yaga::dynamic::{Accessor, ModuleBuilder, Place, Type};
use yaga::{Error, Handle, Result, script_export};

use crate::stage::each;

#[derive(Clone, Debug, PartialEq)]
struct Lamp(u8);

struct LampParts;

impl Accessor for LampParts {
    fn copy(&self, value: &dyn Any) -> Box<dyn Any> {
        Box::new(value.downcast_ref::<Lamp>().unwrap().clone())
    }

    fn make(&self, _: usize, parts: Vec<Box<dyn Any>>) -> Result<Box<dyn Any>> {
        Ok(Box::new(Lamp(*parts[0].downcast_ref().unwrap())))
    }

    fn part<'a>(&self, value: &'a dyn Any, _: usize) -> Option<&'a dyn Any> {
        Some(&value.downcast_ref::<Lamp>()?.0)
    }

    fn part_mut<'a>(&self, value: &'a mut dyn Any, _: usize) -> Option<&'a mut dyn Any> {
        Some(&mut value.downcast_mut::<Lamp>()?.0)
    }
}

#[script_export(opaque, module = "house")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Room(usize);

#[script_export(module = "house")]
pub fn room(number: usize) -> Room {
    Room(number)
}

impl yaga::Save for Room {
    fn save(&self, fields: &mut yaga::SaveFields) -> Result<()> {
        fields.set("number", &self.0)
    }

    fn load(fields: &yaga::SaveFields) -> Result<Self> {
        fields.get("number").map(Self)
    }
}

struct InRoom;

impl Place<Room> for InRoom {
    type Context = Vec<Lamp>;

    fn get<'a>(&self, lamps: &'a Vec<Lamp>, room: &Room) -> Result<&'a dyn Any> {
        Ok(lamps.get(room.0).ok_or_else(|| Error::new("it is dark"))?)
    }

    fn get_mut<'a>(&self, lamps: &'a mut Vec<Lamp>, room: &Room) -> Result<&'a mut dyn Any> {
        Ok(&mut lamps[room.0])
    }

    fn set(&self, lamps: &mut Vec<Lamp>, room: &Room, value: Box<dyn Any>) -> Result<()> {
        lamps[room.0] = *value.downcast().unwrap();
        Ok(())
    }
}

fn house(field: &Type) -> yaga::Module {
    let mut module = ModuleBuilder::extending(&yaga::module!("house"));
    let lamp = module
        .add_struct("Lamp", TypeId::of::<Lamp>(), LampParts)
        .unwrap();
    module.add_field(&lamp, 0, "in", field).unwrap();
    module.add_id_field::<Room>("lamp", &lamp, InRoom).unwrap();
    module.finish().unwrap()
}

#[test]
fn an_id_from_an_exported_function_has_the_added_field() {
    each(&house(&Type::of::<u8>().unwrap()), |vm| {
        let lamps = Handle::new(vec![Lamp(1), Lamp(2)]);
        vm.provide(lamps.clone());
        vm.raw("", "import yaga", "");
        vm.does("let a = house::room(0); let b = house::room(1); a.lamp.in_ = 7; b.lamp = yaga::load(yaga::save(a.lamp)); b.lamp.in_ = 8");
        assert_eq!(*lamps.borrow().unwrap(), [Lamp(7), Lamp(8)]);
        vm.fails("let c = house::room(2).lamp", "Room.lamp: it is dark");
    });
}

#[test]
fn an_accessor_that_gives_the_wrong_type_is_an_error() {
    each(&house(&Type::of::<u64>().unwrap()), |vm| {
        let lamps = Handle::new(vec![Lamp(1)]);
        vm.provide(lamps.clone());
        vm.fails("let a = house::room(0); a.lamp.in_ = 7", "of one type");
        assert_eq!(*lamps.borrow().unwrap(), [Lamp(1)]);
    });
}

#[test]
fn a_description_that_cannot_work_is_refused() {
    let (id, number) = (TypeId::of::<Lamp>(), Type::of::<f32>().unwrap());
    let mut module = ModuleBuilder::extending(&yaga::module!("house"));
    let refusals = [
        (ModuleBuilder::new("a b").err(), "a name is made of"),
        (Type::of::<Lamp>().err(), "neither a built-in type nor"),
        (
            module.add_struct("Room", id, LampParts).err(),
            "cannot add `Room` to `house`: the name is taken",
        ),
        (
            module.add_field(&number, 0, "x", &number).err(),
            "`float` was not added",
        ),
        (Type::tuple(id, &[], LampParts).err(), "2 to 8 parts"),
        (number.to_value(&1_u8).err(), "is not a float"),
        (
            ModuleBuilder::new("shed")
                .unwrap()
                .add_id_field::<Room>("lamp", &number, InRoom)
                .err(),
            "is not an opaque struct of `shed`",
        ),
        (
            module
                .add_enum("Lamp", id, LampParts)
                .and_then(|_| module.finish())
                .err(),
            "has no variant",
        ),
    ];
    for (error, expected) in refusals {
        assert!(
            error
                .as_ref()
                .is_some_and(|it| it.to_string().contains(expected)),
            "{error:?}"
        );
    }
}

#[script_export(value, module = "house")]
#[derive(Clone)]
pub struct Heater {
    pub level: u8,
}

#[script_export(getter, module = "house")]
pub fn heater(#[script(context)] level: &u8) -> Heater {
    Heater { level: *level }
}

#[script_export(setter, module = "house")]
pub fn set_heater(#[script(context)] level: &mut u8, value: Heater) {
    *level = value.level;
}

#[test]
fn a_saved_view_of_a_struct_with_no_default_is_still_a_view() {
    each(&house(&Type::of::<u8>().unwrap()), |vm| {
        let (lamps, level) = (Handle::new(vec![Lamp(1)]), Handle::new(1_u8));
        vm.provide(lamps.clone());
        vm.provide(level.clone());
        vm.raw(
            "heater = house.heater",
            "import yaga; heater = house.heater",
            "let heater = house::heater();",
        );
        vm.does("let all = yaga::load(yaga::save([house::room(0).lamp, heater]))");
        vm.raw(
            "all[1].in_ = 2; all[2].level = 3",
            "all[0].in_ = 2; all[1].level = 3",
            "all[0].in_ = 2; all[1].level = 3;",
        );
        assert_eq!(
            (lamps.borrow().unwrap()[0].0, *level.borrow().unwrap()),
            (2, 3)
        );
    });
}

#[script_export(getter, module = "house")]
pub fn heaters(#[script(context)] levels: &[u8; 2]) -> Vec<Heater> {
    levels.iter().map(|&level| Heater { level }).collect()
}

#[script_export(setter, module = "house")]
pub fn set_heaters(#[script(context)] levels: &mut [u8; 2], value: Vec<Heater>) {
    *levels = [value[0].level, value[1].level];
}

#[test]
fn a_saved_view_of_an_element_that_a_getter_copies_is_still_a_view() {
    each(&yaga::module!("house"), |vm| {
        let levels = Handle::new([1_u8, 2]);
        vm.provide(levels.clone());
        vm.raw(
            "yaga.load(yaga.save({ house.heaters[2] }))[1].level = 7",
            "import yaga; yaga.load(yaga.save([house.heaters[1]]))[0].level = 7",
            "let all = yaga::load(yaga::save([house::heaters()[1]])); all[0].level = 7;",
        );
        assert_eq!(*levels.borrow().unwrap(), [1, 7]);
    });
}
