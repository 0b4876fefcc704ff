"""Following faces through video, and deciding once a track."""
