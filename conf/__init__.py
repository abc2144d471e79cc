"""The default settings, installed as fastdatax.conf."""
