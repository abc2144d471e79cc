"""streamreader and streamwriter: made-up rows in, printed rows out."""
