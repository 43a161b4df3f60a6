"""Each module measures one row of the report, with a function `measure`."""
