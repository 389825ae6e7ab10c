TODO one
ok
