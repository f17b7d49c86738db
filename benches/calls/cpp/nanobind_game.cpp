#include <nanobind/nanobind.h>
#include <nanobind/operators.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <nanobind/trampoline.h>

#include "game.hpp"

namespace nb = nanobind;

struct PyEntity : Entity {
    NB_TRAMPOLINE(Entity);
    void update(double seconds) override { NB_OVERRIDE(update, seconds); }
};

// No parameter is named, which keeps every call on nanobind's fastest path.
NB_MODULE(nanobind_game, m) {
    // The interpreter is never shut down, so nothing is left to warn about.
    nb::set_leak_warnings(false);

    nb::class_<Vec2>(m, "Vec2")
        .def(nb::init<float, float>())
        .def_rw("x", &Vec2::x)
        .def_rw("y", &Vec2::y)
        .def("length", &Vec2::length)
        .def(nb::self + nb::self)
        .def(nb::self - nb::self)
        .def(nb::self * float());

    nb::class_<Entity, PyEntity>(m, "Entity")
        .def(nb::init<>())
        .def_rw("hp", &Entity::hp)
        .def_rw("pos", &Entity::pos)
        .def_rw("age", &Entity::age)
        .def("heal", &Entity::heal)
        .def("update", &Entity::update);

    nb::class_<World>(m, "World")
        .def(nb::init<>())
        .def("add", &World::add, nb::keep_alive<1, 2>())
        .def("first", &World::first, nb::rv_policy::reference)
        .def("run", &World::run);

    m.def("add", &add);
    m.def("sum", [](const std::vector<float> &values) { return sum(values.data(), values.size()); });
    m.def("measure", [](std::string_view text) { return measure(text.data(), text.size()); });
}
