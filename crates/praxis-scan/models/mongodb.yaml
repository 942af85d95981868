sinks:
  - rule: nosql-injection
    call: "*.{find,find_one,find_one_or_404,find_one_and_update,find_one_and_delete,find_one_and_replace,update_one,update_many,replace_one,delete_one,delete_many,count_documents,aggregate}"
    args: [0, filter, pipeline]
    unless: {self: [<input>]}

safe: ["{bson,bson.objectid}.ObjectId"]
