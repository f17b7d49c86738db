function on_update(seconds)
  local place = me.transform.translation
  place.x = place.x + me.speed.value * seconds
end
