select range + 1 as port_id, ['north', 'south', 'isles', null][range % 4 + 1] as coast from range(9)
