"""How answers are shown, while they stream and once they are finished."""
