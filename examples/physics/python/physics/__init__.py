from .physics import *
