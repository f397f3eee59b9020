from roots import cube_root, square_root


def test_a_small_number() -> None:
    assert abs(square_root(2) - 2**0.5) < 1e-5
    assert abs(cube_root(8) - 2) < 1e-5


def test_a_large_number() -> None:
    assert abs(square_root(1e6) - 1000) < 1e-5
    assert abs(cube_root(1000) - 10) < 1e-3
