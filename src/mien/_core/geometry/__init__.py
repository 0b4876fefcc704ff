"""Boxes and warps. Points are (x, y) and boxes are x1, y1, x2, y2."""
