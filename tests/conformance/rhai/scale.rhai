fn chain(make) {
    let first = make.call();
    let last = first;
    for n in 1..100000 { last.target = make.call(); last = last.target; }
    [first, last]
}

// case: ten_thousand_cleared
for n in 0..10000 { w.add(Orc.create(n)); }
eq(live(), 10001);
w.clear(); yaga::collect(); eq(live(), 1);

// case: chain_dropped
let first = chain(|| game::Entity("link"))[0];
eq(live(), 100001);
first = (); eq(live(), 1);

// case: chain_of_subclasses_collected
let first = chain(|| Orc.create(1))[0];
yaga::collect(); eq(live(), 100001);
first = (); yaga::collect(); eq(live(), 1);

// case: ring_collected
{ let ends = chain(|| game::Entity("link")); ends[1].target = ends[0]; }
yaga::collect(); eq(live(), 1);

// case: memory_stays_flat
let churn = |count| {
    for n in 0..count { w.add(Orc.create(n)); }
    w.tick(1); w.clear();
};
