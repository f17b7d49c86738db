// Scripts that several tests use, each in Lua, Python and Rhai.

export const SUMS = [
  `
  local function double(n)
    local twice = n * 2 @double
    return twice @result
  end
  -- The sum. @comment

  function sum(count) @header
    local total = 0 @start
    for i = 1, count do
      total = total + double(i) @loop
    end
    return total @return
  end
  local first = double(1) @first
  answer = sum(5) @second
  print(answer) @print`,
  `
  def double(n):
      twice = n * 2 @double
      return twice @result
  # The sum. @comment

  def sum(count): @header
      total = 0 @start
      for i in range(1, count + 1):
          total = total + double(i) @loop
      return total @return
  first = double(1) @first
  answer = sum(5) @second
  print(answer) @print`,
  `
  fn double(n) {
      let twice = n * 2; @double
      twice @result
  }
  // The sum. @comment

  fn sum(count) {
      let total = 0; @start @header
      for i in 1..=count {
          total = total + double(i); @loop
      }
      total @return
  }
  let first = double(1); @first
  let answer = sum(5); @second
  print(answer); @print`,
];

export const ORCS = [
  `
  local game = require "game"
  local Orc = game.Entity:extend("Orc")
  function Orc:update(dt)
    self.rage = dt @update
    self.hp = self.hp - 1 @hurt
  end
  orc = Orc("orc", 1, 2)
  orc.path = { game.Vec2(3, 4), game.Vec2(5, 6) }
  orc.stats = { luck = 7 }
  orc.loot = { gold = 8, gems = { "ruby" } }
  world = game.World()
  world:add(orc)
  function play()
    world:tick(0.5) @tick
    print(orc.hp) @after
  end`,
  `
  import game
  class Orc(game.Entity):
      def update(self, dt):
          self.rage = dt @update
          self.hp = self.hp - 1 @hurt
  orc = Orc("orc", 1, 2)
  orc.path = [game.Vec2(3, 4), game.Vec2(5, 6)]
  orc.stats = {"luck": 7}
  orc.loot = {"gold": 8, "gems": ["ruby"]}
  world = game.World()
  world.add(orc)
  def play():
      world.tick(0.5) @tick
      print(orc.hp) @after`,
  `
  let Orc = game::Entity::extend("Orc", #{
      update: |dt| {
          this.rage = dt; @update
          this.hp = this.hp - 1; @hurt
      },
  });
  let orc = Orc.create("orc", 1, 2);
  orc.path = [game::Vec2(3, 4), game::Vec2(5, 6)];
  orc.stats = #{ luck: 7 };
  orc.loot = #{ gold: 8, gems: ["ruby"] };
  let world = game::World();
  world.add(orc);
  let play = || {
      world.tick(0.5); @tick
      print(orc.hp); @after
  };`,
];

export const GUARD = [
  `
  local yaga = require "yaga"
  function patrol()
    local post = "gate" @post
    yaga.sleep(0.5) @sleep
    print(post) @woken
  end
  function look()
    print("look") @look
  end
  yaga.start(patrol)`,
  `
  import yaga
  async def patrol():
      post = "gate" @post
      await yaga.sleep(0.5) @sleep
      print(post) @woken
  def look():
      print("look") @look
  yaga.start(patrol)`,
  `
  fn patrol() {
      let post = "gate"; @post
      yaga::sleep(0.5); @sleep
      print(post); @woken
  }
  fn look() {
      print("look"); @look
  }
  yaga::start(patrol);`,
];

// It runs until the debugger ends it.
export const ENDLESS = [
  `
  go_on = true
  print("started")
  while go_on do end @spin
  print("ended")`,
  `
  go_on = True
  print("started")
  while go_on: pass @spin
  print("ended")`,
  `
  let go_on = true;
  print("started");
  while go_on {} @spin
  print("ended");`,
];
