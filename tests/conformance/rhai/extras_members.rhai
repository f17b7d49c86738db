// case: members_of_an_enum
let square = members::Figure::of_side(3);
eq([square.area(), square.area(2), members::Figure::Dot.area(), (square * 2).side], [9, 18, 0, 6]);
eq([members::Figure::CORNERS, members::Figure::UNIT.kind, members::Figure::UNIT.area()], [4, "Square", 1]);
fails(|| square.area("x"), "Figure.area", "expected int32_t");

// case: members_of_an_exception
let jam = fails(|| members::jam(3), "");
eq([jam.explain(), jam.is_fatal, members::Jam::worst().is_fatal, members::Jam(4).explain()], ["jam 3", false, true, "jam 4"]);

// case: native_constants
eq([members::Step::UP.y, members::PRIMES[2], members::PRIMES.len(), members::PRICES.sword, members::FAR.is_infinite()], [1, 5, 3, 30, true]);
let up = members::Step::UP; up.y = 9; eq(members::Step::UP.y, 1);

// case: native_defaults
eq([members::walk(), members::walk(#{ x: 2 }, 5, members::PRICES)], ["0 1 inf 0", "2 0 5 1"]);
let walker = members::Walker();
eq([walker.heading.y, walker.last.y, walker.lucky[0], walker.rest.y], [1, 1, 2, 0]);
