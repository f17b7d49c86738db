import forms
from forms import Deck, Money

assert forms.Span().end == 10
assert forms.compare(forms.Span()) == forms.Order.Greater
assert forms.compare({"start": 5}, forms.Span()) == forms.Order.Less
assert forms.Holder().noise.pitch == 440
assert str(forms.Suit.Spades) == "the suit Spades"
assert forms.nested.Counter().suit == forms.Suit.Spades
assert forms.nested.magnitude(-4) == 4

assert str(Money.whole(2) * 3) == "600 cents"
assert Money(2) * Money(3) == 6
assert (Money(7) % 4).cents == 3
assert Money(-5) == Money(5) and Money(1) < Money(-2)
wallet = forms.Wallet()
wallet.money.units = 1.5
assert wallet.money.cents == 150

deck = Deck()
deck.name = "mine"
assert deck[1] == 2 and deck.top() == 3
assert str(deck + deck) == "6 cards"
assert Deck(2) == Deck(2) and Deck(2) != Deck(1)
assert Deck(1) < Deck(2) and not Deck(2) < Deck(2)
assert deck.clone(None, [], deck) == "mine [] 3"
assert deck.greet("you", 1) == ("mine greets you", 2)
assert forms.Stacked().greet("you", 1) == ("youdeck", 11)

excess = None
try:
    forms.check(12)
except forms.TooHigh as error:
    excess = error.by
assert excess == 3
text, cards, fresh, left = forms.deal([1, 2])
assert (text, cards, fresh.top(), left) == ("dealt", [1], 2, 1)
assert forms.twice(4) == 8


def splitter(whole):
    return 7, whole + "!"


assert forms.split(splitter) == "7 ab!"


class Guest(forms.Named):
    def greet(self, who, count):
        return "hello " + who, count + 100


guest = Guest()
