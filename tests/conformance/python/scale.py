def chain(make):
    first = last = make()
    for _ in range(99_999): last.target = make(); last = last.target
    return first, last

# case: ten_thousand_cleared
for n in range(10_000): w.add(Orc(n))
collect(); eq(live(), 10_001)
w.clear(); collect(); eq(live(), 1)

# case: chain_dropped
first = chain(lambda: Entity("link"))[0]
collect(); eq(live(), 100_001)
del first; collect(); eq(live(), 1)

# case: chain_of_subclasses_collected
first = chain(lambda: Orc(1))[0]
yaga.collect(); eq(live(), 100_001)
del first; yaga.collect(); eq(live(), 1)

# case: ring_collected
first, last = chain(lambda: Entity("link")); last.target = first; del first, last
yaga.collect(); eq(live(), 1)

# case: memory_stays_flat
def churn(count):
    for n in range(count): w.add(Orc(n))
    w.tick(1); w.clear()

# case: shared_lists_do_not_multiply
shared = []
for _ in range(40): shared = [shared, shared]
with fails(RecursionError, "over 1048576 lists and maps"): game.echo(shared)
