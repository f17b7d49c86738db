local translation = me.transform.translation

function on_update()
  translation.x = translation.x + 1
end
