// case: can_fail
fails(|| eq([1, [game::Vec2(2)]], [1, [game::Vec2(3)]]), "want");
fails(|| eq(1, "1"), "want");
let caught = 0;
try { fails(|| (), ""); } catch { caught += 1; }
try { fails(|| { throw "a"; }, "another"); } catch { caught += 1; }
if caught != 2 { throw "`fails` let one through"; }
