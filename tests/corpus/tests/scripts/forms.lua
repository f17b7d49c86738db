local yaga, forms = require "yaga", require "forms"
local Money, Deck = forms.Money, forms.Deck

assert(forms.Span().end_ == 10)
assert(forms.compare(forms.Span()) == forms.Order.Greater)
assert(forms.compare({ start = 5 }, forms.Span()) == forms.Order.Less)
assert(forms.Holder().noise.pitch == 440)
assert(tostring(forms.Suit.Spades) == "the suit Spades")
assert(forms.nested.Counter().suit == forms.Suit.Spades)
assert(forms.nested.magnitude(-4) == 4)

assert(tostring(Money.whole(2) * 3) == "600 cents")
assert(Money(2) * Money(3) == 6)
assert((Money(7) % 4).cents == 3)
assert(Money(-5) == Money(5) and Money(1) < Money(-2))
local wallet = forms.Wallet()
wallet.money.units = 1.5
assert(wallet.money.cents == 150)

deck = Deck()
deck.name = "mine"
assert(deck[1] == 2 and deck:top() == 3)
assert(tostring(deck + deck) == "6 cards")
assert(Deck(2) == Deck(2) and Deck(2) ~= Deck(1))
assert(Deck(1) < Deck(2) and not (Deck(2) < Deck(2)))
assert(deck:clone(nil, {}, deck) == "mine [] 3")
assert(select(2, pcall(deck.top, Deck(0))):find("the deck is empty"))
assert(select(2, deck:greet("you", 1)) == 2)
assert(select(2, forms.Stacked():greet("you", 1)) == 11)

assert(yaga.is_a(select(2, pcall(forms.check, 12)), forms.TooHigh))
local text, cards, fresh, left = forms.deal({ 1, 2 })
assert(text == "dealt" and #cards == 1 and fresh:top() == 2 and left == 1)
assert(forms.twice(4) == 8)

function splitter(whole)
  return 7, whole .. "!"
end
assert(forms.split(splitter) == "7 ab!")

local Guest = forms.Named:extend("Guest")
function Guest:greet(who, count)
  return "hello " .. who, count + 100
end
guest = Guest()
