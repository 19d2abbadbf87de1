-- Look messages up by id. The request is a list of ids.

return find_ids(request)
