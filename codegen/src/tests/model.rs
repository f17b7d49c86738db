//! What valid IDL means.

use super::{SAMPLE, check, valid};
use crate::model::{Class, DataEnum, Field, Item, ItemId, ItemKind, Model, Name, Slot, Type};

fn id(model: &Model, name: &str) -> ItemId {
    ItemId(
        model
            .items
            .iter()
            .position(|it| it.decl.name.script == name)
            .expect(name),
    )
}

fn item<'m>(model: &'m Model, name: &str) -> &'m Item {
    &model[id(model, name)]
}

fn fields<'m>(model: &'m Model, name: &str) -> &'m [Field] {
    &item(model, name).kind.members().unwrap().fields
}

fn class<'m>(model: &'m Model, name: &str) -> &'m Class {
    let ItemKind::Class(it) = &item(model, name).kind else {
        panic!("{name} is no class")
    };
    it
}

fn data_enum<'m>(model: &'m Model, name: &str) -> &'m DataEnum {
    let ItemKind::DataEnum(it) = &item(model, name).kind else {
        panic!("{name} has no variants")
    };
    it
}

/// Each field as `type name = default`, with boxes shown.
fn spelled(model: &Model, fields: &[Field]) -> Vec<String> {
    let spell = |field: &Field| {
        let boxed = if format!("{:?}", field.ty).contains("Boxed") {
            "boxed "
        } else {
            ""
        };
        let default = field
            .default
            .as_ref()
            .map(|it| format!(" = {}", model.spell_value(it)));
        let (ty, name) = (model.spell_type(&field.ty), &field.decl.name.script);
        format!("{boxed}{ty} {name}{}", default.unwrap_or_default())
    };
    fields.iter().map(spell).collect()
}

fn spellings(name: &Name) -> String {
    format!("{} {} {} {}", name.lua, name.python, name.rhai, name.rust)
}

/// The value of the constant `X`.
fn constant(text: &str) -> String {
    let model = valid(text);
    let ItemKind::Const { value, .. } = &item(&model, "X").kind else {
        panic!("X is no constant")
    };
    model.spell_value(value)
}

#[test]
fn constant_expressions() {
    for (text, value) in [
        ("const long X = 1 + 2 * 3 - 8 / 2 % 3;", "6"),
        ("const long X = 1 | 6 ^ 3 & 2 << 1 >> 1;", "5"),
        ("const long X = -(010 + 0x10) - -1;", "-23"),
        ("const unsigned short X = ~1;", "65534"),
        ("const short X = ~1;", "-2"),
        (
            "const int64 X = -9223372036854775808;",
            "-9223372036854775808",
        ),
        (
            "const double X = .5 + 1. + 2e1 + Y; const long Y = 1;",
            "22.5",
        ),
        (r"const char X = '\101';", "'A'"),
        (r#"const wstring X = L"a\u00e9" "\t";"#, r#""aé\t""#),
        (
            "module m { enum E { A, B }; }; typedef m::E T; const T X = ::m::B;",
            "B",
        ),
        ("enum E { A, B }; enum F { B, A }; const F X = A;", "A"),
        ("bitmask M { A, B, C }; const M X = ~M::B;", "A | C"),
        (
            "interface I { const long N = 2; }; interface J : I { const long X = N; };",
            "2",
        ),
    ] {
        assert_eq!(constant(text), value, "{text}");
    }
}

#[test]
fn preprocessor() {
    for (text, value) in [
        (
            "#define S(x) #x\nconst string X = S(a  + \"b\");",
            r#""a + \"b\"""#,
        ),
        (
            "#define J(a, b) a ## b\nconst long X = J(1, 2) + J(, 3) + J(4, );",
            "19",
        ),
        (
            "#define N 1 + \\\n 2\n#define ID(x) x\nconst long X = ID(ID(N)) * 2;",
            "5",
        ),
        (
            "#define X X\n#define F(x) 0\nconst long F = 2; const long X = F;",
            "2",
        ),
        ("#define G F\n#define F(x) x + 1\nconst long X = G(2);", "3"),
        (
            "#define REST(a, ...) __VA_ARGS__\nconst long REST(0, X = 7);",
            "7",
        ),
        (
            "#define A\n#undef A\n#ifdef A\n don't $\n#elif !defined A\nconst long X = 2;\n#else\n#error\n#endif",
            "2",
        ),
        (
            "#if 0\n#if 1/0\n#else\n?\n#endif\n#endif\n#line 9 \"a\"\n#pragma prefix \"it's\"\nconst long X = 1;",
            "1",
        ),
        (
            "#if (0 && 1/0) || (8 >> 1 == 4 ? 'a' > UNSET : 0)\nconst long X = 1;\n#endif",
            "1",
        ),
    ] {
        assert_eq!(constant(text), value, "{text}");
    }
}

#[test]
fn sample() {
    let model = valid(SAMPLE);
    assert_eq!(
        model.modules[0].decl.doc,
        r#"A café's "API", with */ and ]] and a \ in it."#
    );
    assert_eq!(item(&model, "Order").decl.doc, "One drink.");
    assert_eq!(fields(&model, "Order")[1].decl.doc, "How much.");
    assert_eq!(
        spelled(&model, fields(&model, "Order")),
        [
            "uint64_t id_field",
            "Size size = Large",
            "boxed optional<Order> next",
            "map<string, Extras> extras",
            "int16_t[2] shots = {1, 2}",
        ]
    );
    assert_eq!(
        spelled(&model, fields(&model, "Stamp")),
        ["bitfield<3, uint8_t> day", "bitfield<4, int8_t> offset"]
    );
    let shop = class(&model, "Shop");
    let constructor = &shop.constructors[0].callable;
    assert_eq!(
        constructor.signature,
        "Shop(string name, Extras usual = Milk | Sugar)"
    );
    let ask = &shop.members.methods[0].callable;
    assert_eq!(ask.signature, "ask(Order order)");
    assert_eq!(
        model[ask.raises.error.unwrap()].decl.name.rust,
        "ClosedOrSoldOut"
    );
}

#[test]
fn forms_of_other_tools() {
    let model = valid(
        r#"#include <orb.idl>
        @annotation context { enum Kind { A, B }; Kind kind default A; };
        typeprefix m "example.org";
        typedef octet Byte;
        typedef unsigned short uint16_t;
        typedef struct Tag { long x; } Alias, Pair[2];
        typedef struct { long y; } Anonymous;
        @default(7) typedef long Seven;
        interface P : CORBA::Policy { attribute long a getraises (E) setraises (E); };
        exception E {};
        union U switch (enum Side { L, R }) { case L: struct In { long z; } left; };
        struct S {
            @key ::Alias a; //@key
            @context @kind(struct) sequence<Byte, (8 >> 1)> b;
            sequence<string<8>> c;
            CORBA::StringSeq d;
            CORBA::TypeCode e;
            Seven f;
            uint16_t class, virtual, callback, optional, iterator, operator, static, override, map;
            long _struct;
            @default(value="('a,', 'b')") @verbatim(language="comment", text="One" " two") string g[2];
        };"#,
    );
    let all = spelled(&model, fields(&model, "S"));
    let first = [
        "Tag a",
        "sequence<octet, 4> b",
        "sequence<string<8>> c",
        "sequence<string> d",
        "optional<object> e",
        "int32_t f = 7",
    ];
    assert_eq!(all[..6], first);
    assert_eq!(
        all[15..],
        ["int32_t struct", r#"string[2] g = {"a,", "b"}"#]
    );
    assert_eq!(fields(&model, "S")[16].decl.doc, "One two");
    assert_eq!(item(&model, "In").decl.name.rust, "UIn");
    assert_eq!(item(&model, "Side").owner, Some(id(&model, "U")));
}

#[test]
fn reserved_names_are_escaped_only_where_reserved() {
    let model = valid(
        r#"module yaga {
        struct S { long end, from, type, self, match, init, kind, fooBar, foo_bar; @name("x") long y; };
        class C { long init; void base(); void new(); attribute long v; void set_v(); };
        union U switch (long) { case 0: long kind; };
        enum E { None, mro, Self };
        void _module();
        };"#,
    );
    let names = |name| {
        Vec::from_iter(
            fields(&model, name)
                .iter()
                .map(|it| spellings(&it.decl.name)),
        )
    };
    assert_eq!(
        names("S"),
        [
            "end_ end end end",
            "from from_ from from",
            "type type type r#type",
            "self self self self_",
            "match match match_ r#match",
            "init init init init",
            "kind kind kind kind",
            "fooBar fooBar fooBar foo_bar",
            "foo_bar foo_bar foo_bar foo_bar_",
            "x x x y",
        ]
    );
    assert_eq!(names("C")[0], "init_ init init_ init");
    let methods = Vec::from_iter(
        class(&model, "C")
            .members
            .methods
            .iter()
            .map(|it| spellings(&it.decl.name)),
    );
    assert_eq!(
        methods,
        [
            "base base base_ base",
            "new new new_ new_",
            "set_v set_v set_v set_v"
        ]
    );
    assert_eq!(
        fields(&model, "C")[1]
            .computed
            .as_ref()
            .unwrap()
            .setter
            .as_deref(),
        Some("set_v_")
    );
    assert_eq!(
        spellings(&data_enum(&model, "U").variants[0].fields[0].decl.name),
        "kind_ kind_ kind_ kind"
    );
    let ItemKind::Enum(values) = &item(&model, "E").kind else {
        panic!("E is no enum")
    };
    let values = Vec::from_iter(values.values.iter().map(|it| spellings(&it.decl.name)));
    assert_eq!(
        values,
        [
            "None None_ None None",
            "mro mro_ mro Mro",
            "Self Self Self Self_"
        ]
    );
    assert_eq!(
        spellings(&item(&model, "module").decl.name),
        "module module module_ module_"
    );
    assert_eq!(
        spellings(&model.modules[0].decl.name),
        "yaga_ yaga_ yaga_ yaga_"
    );
}

#[test]
fn generated_names_give_way_to_declared_ones() {
    let model = valid(
        "class A { virtual void f(); const long max = 1; struct B {}; };
        struct AExt {}; struct a_b {}; struct AB {};",
    );
    assert_eq!(class(&model, "A").ext_trait.as_deref(), Some("AExt_"));
    let rust = ["max", "B", "a_b", "AB"].map(|it| item(&model, it).decl.name.rust.as_str());
    assert_eq!(rust, ["A_MAX", "AB_", "AB", "Ab"]);
}

#[test]
fn loose_declarations_go_in_a_module_named_after_the_file() {
    let roots = |file, text: &str| {
        let model = check(file, text).0.unwrap();
        Vec::from_iter(
            model
                .roots
                .iter()
                .map(|it| (model[*it].decl.name.rust.clone(), model[*it].items.len())),
        )
    };
    assert_eq!(
        roots("dir/3d-math.v2.idl", "struct A {};"),
        [("idl_3d_math_v2".into(), 1)]
    );
    assert_eq!(
        roots(
            "m.idl",
            "struct A {}; module m { struct B {}; }; module m { struct C {}; };"
        ),
        [("m".into(), 3)]
    );
    assert_eq!(
        roots("m.idl", "struct A {}; module M {};"),
        [("m_".into(), 1), ("m".into(), 0)]
    );
}

#[test]
fn recursion_is_boxed_and_defaults_are_finite() {
    let model = valid(
        "union Expr switch (long) { case 0: Sum sum; case 1: long leaf; };
        struct Sum { Expr left; sequence<Expr> more; };
        struct List { @external List next; @external Sum sum; };
        union Chosen switch (@default(2) long) { case 1: long a; case 2: long b; };
        class C {}; struct Holder { C one, two[2]; sequence<C> many; };",
    );
    let expr = data_enum(&model, "Expr");
    assert_eq!((expr.default, data_enum(&model, "Chosen").default), (1, 1));
    assert!(matches!(expr.variants[0].fields[0].ty, Type::Boxed(_)));
    assert_eq!(
        spelled(&model, fields(&model, "Sum")),
        ["Expr left", "sequence<Expr> more"]
    );
    assert_eq!(
        spelled(&model, fields(&model, "List")),
        ["boxed optional<List> next", "boxed Sum sum"]
    );
    assert_eq!(
        spelled(&model, fields(&model, "Holder")),
        ["optional<C> one", "optional<C>[2] two", "sequence<C> many"]
    );
}

#[test]
fn derives() {
    let model = valid(
        r#"struct Whole : Part { optional<E> e[2]; }; struct Part { long x; }; enum E { A };
        struct Real { Part p; float f; }; struct Tree { sequence<Tree> all; };
        struct Odd { sequence<Even> e; }; struct Even { sequence<Odd> o; Real r; };
        @rust("a::B") struct Foreign { long x; }; struct Wraps { Foreign f; };"#,
    );
    let derives = ["Whole", "Real", "Tree", "Odd", "Wraps"].map(|it| item(&model, it).derives);
    let expected = [
        (true, true),
        (true, false),
        (false, true),
        (false, false),
        (false, false),
    ];
    assert_eq!(derives.map(|it| (it.copy, it.hash)), expected);
    assert_eq!(
        spelled(&model, fields(&model, "Whole")),
        ["int32_t x", "optional<E>[2] e"]
    );
}

#[test]
fn overrides_point_at_the_first_declaration() {
    let model = valid(
        "class Leaf : Base, Left { void step(long by); };
        class Base : Left, Right { virtual void step(long by = 1); void left(); };
        interface Top { void top(); attribute long size; };
        interface Left : Top { void left(); }; interface Right : Top {};",
    );
    let slots = |name| {
        Vec::from_iter(
            class(&model, name)
                .members
                .methods
                .iter()
                .map(|it| it.slot.unwrap()),
        )
    };
    let slot = |name| Slot {
        owner: id(&model, name),
        index: 0,
    };
    assert_eq!(slots("Base"), [slot("Base"), slot("Left"), slot("Top")]);
    assert_eq!(slots("Leaf"), [slot("Base")]);
    assert_eq!(
        fields(&model, "Base")[0].computed.as_ref().unwrap().slot,
        Some(slot("Top"))
    );
    let leaf = class(&model, "Leaf");
    assert_eq!(
        leaf.ancestors,
        ["Top", "Left", "Right", "Base"].map(|it| id(&model, it))
    );
    assert_eq!(
        leaf.members.methods[0].callable.signature,
        "step(int32_t by = 1)"
    );
    assert_eq!(leaf.ext_trait, None);
}

#[test]
fn an_enums_method_may_use_a_constant_that_needs_the_enum() {
    let model = valid("const E FIRST = A; enum E { A, B; E or(E other = FIRST); };");
    let methods = &item(&model, "E").kind.members().unwrap().methods;
    assert_eq!(methods[0].callable.signature, "or(E other = A)");
}
