-- Look messages up by id. The request is a list of ids, and the entries that they would have if numbered from 0.

return find_ids(request[1], request[2], 0)
