fn same(found, expected) {
    if found != expected { throw `expected ${expected}, got ${found}`; }
}

same(forms::Span().end, 10);
same(forms::compare(forms::Span()), forms::Order::Greater);
same(forms::compare(#{ start: 5 }, forms::Span()), forms::Order::Less);
same(forms::Holder().noise.pitch, 440);
same(`${forms::Suit::Spades}`, "the suit Spades");
same(forms::nested::Counter().suit, forms::Suit::Spades);
same(forms::nested::magnitude(-4), 4);

same(`${forms::Money::whole(2) * 3}`, "600 cents");
same(forms::Money(2) * forms::Money(3), 6);
same((forms::Money(7) % 4).cents, 3);
same(forms::Money(-5), forms::Money(5));
same(forms::Money(1) < forms::Money(-2), true);
let wallet = forms::Wallet();
wallet.money.units = 1.5;
same(wallet.money.cents, 150);

let deck = forms::Deck();
deck.name = "mine";
same([deck[1], deck.top()], [2, 3]);
same(`${deck + deck}`, "6 cards");
same(forms::Deck(2), forms::Deck(2));
same(forms::Deck(1) < forms::Deck(2), true);
same(deck.clone((), [], deck), "mine [] 3");
same(deck.greet("you", 1), ["mine greets you", 2]);
same(forms::Stacked().greet("you", 1), ["youdeck", 11]);

let excess = ();
try { forms::check(12); } catch (error) { excess = error.by; }
same(excess, 3);
let dealt = forms::deal([1, 2]);
same([dealt[0], dealt[1], dealt[2].top(), dealt[3]], ["dealt", [1], 2, 1]);
same(forms::twice(4), 8);

let splitter = |whole| [7, whole + "!"];
same(forms::split(splitter), "7 ab!");

let Guest = forms::Named::extend("Guest", #{
    greet: |who, count| ["hello " + who, count + 100],
});
let guest = Guest.create();
