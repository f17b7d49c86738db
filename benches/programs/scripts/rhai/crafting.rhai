// Gathers materials, and crafts items by recipes that arrive as maps.

fn craft(bag, item) {
    let recipe = rules::recipe(item);
    for part in recipe.keys() {
        if bag.count(part) < recipe[part] { return; }
    }
    for part in recipe.keys() { bag.add(part, -recipe[part]); }
    bag.add("fine " + item, 1);
}

let turn = || {
    let materials = ["wood", "iron", "cloth"];
    let goods = ["axe", "shield", "tent", "cauldron"];
    let bag = rules::Inventory();
    for i in 0..5000 {
        bag.add(materials[i % 3], 5);
        craft(bag, goods[i % 4]);
    }
    (bag.count("fine axe") + bag.count("fine tent")).to_float()
};
