// The engine of game.idl, for the peers that bind C++.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

struct Vec2 {
    float x, y;

    Vec2(float x, float y) : x(x), y(y) {}
    float length() const { return std::sqrt(x * x + y * y); }
    Vec2 operator+(const Vec2 &other) const { return {x + other.x, y + other.y}; }
    Vec2 operator-(const Vec2 &other) const { return {x - other.x, y - other.y}; }
    Vec2 operator*(float factor) const { return {x * factor, y * factor}; }
};

class Entity {
public:
    int hp;
    Vec2 pos;
    double age;

    Entity() : hp(0), pos(0, 0), age(0) {}
    virtual ~Entity() {}
    void heal(int amount) { hp += amount; }
    virtual void update(double seconds) { age += seconds; }
};

class World {
    std::vector<Entity *> entities;

public:
    void add(Entity *entity) { entities.push_back(entity); }
    Entity *first() const { return entities.at(0); }
    void run(int frames, double seconds) const {
        for (int frame = 0; frame < frames; ++frame)
            for (Entity *entity : entities) entity->update(seconds);
    }
};

inline int add(int a, int b) { return a + b; }

inline float sum(const float *values, int count) {
    float total = 0;
    for (int index = 0; index < count; ++index) total += values[index];
    return total;
}

inline unsigned measure(const char *text, std::size_t length) { return length; }
