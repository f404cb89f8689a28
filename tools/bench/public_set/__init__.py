"""Measures solarc on the public data sets. Run it through tools/bench/pytorch."""
