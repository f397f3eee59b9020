-- Whoever adds or removes tasks runs this first, so that two of them take turns. Patches can still
-- read the tasks and refer to them.
LOCK TABLE hidden_task IN SHARE ROW EXCLUSIVE MODE
