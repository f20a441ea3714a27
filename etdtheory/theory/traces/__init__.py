"""The traces F and e: how they are carried, their moments and their tails. Beyond the paper."""
