import pickle
import subprocess
import sys
from io import BytesIO

import gymnasium
import numpy as np
import pygame
import pytest
from moviepy import VideoFileClip
from PIL import Image
from resvg_py import svg_to_bytes

import raskoll_env as rk
from raskoll_env.adapters.rendering import RENDER_METADATA
from raskoll_env.rendering.raster import rasterize_picture

LEAGUE_ENV_ID = "raskoll/league-v0"


@pytest.fixture
def dummy_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(RENDER_METADATA, "render_fps", 1000)
    yield
    pygame.display.quit()


@pytest.mark.parametrize("rules", [{}, {"grid": "hex"}])
def test_raster_matches_svg_rendered_without_fonts(rules):
    replay = rk.Replay.play(rk.Game("league", rules, seed=0), ["scripted", "random"])
    picture = list(replay.pictures())[-1]
    reference_image = Image.open(BytesIO(svg_to_bytes(picture.svg(), skip_system_fonts=True)))
    pixel_difference = np.abs(np.asarray(reference_image.convert("RGB"), int) - np.asarray(rasterize_picture(picture)))
    assert (pixel_difference > 32).mean() < 1e-4  # edges round differently


@pytest.mark.parametrize("make_env", [rk.env, rk.parallel_env])
@pytest.mark.parametrize("name", rk.GAMES)
def test_rgb_array_frame_is_new_array(make_env, name):
    env = make_env(name, render_mode="rgb_array")
    env.reset(seed=0)
    frame, picture = env.render(), env.game.picture()
    assert (frame.shape, frame.dtype) == ((picture.height, picture.width, 3), np.uint8)
    frame[:] = 0
    assert env.render().any()


def test_record_video_wrapper_writes_video(tmp_path):
    env = gymnasium.make(LEAGUE_ENV_ID, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    env.reset(seed=0)
    for _ in range(3):
        env.step(env.unwrapped.game.ask("scripted"))
    height, width, _ = env.unwrapped.render().shape
    env.close()
    (video_path,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(video_path) as clip:
        assert (clip.size, clip.n_frames) == ([width, height], 4)


def test_square_and_hex_frames_have_equal_size():
    envs = gymnasium.make_vec(LEAGUE_ENV_ID, 2, render_mode="rgb_array", rules=[{}, {"grid": "hex"}])
    envs.reset(seed=0)
    square_grid_frame, hex_grid_frame = envs.render()
    assert square_grid_frame.shape == hex_grid_frame.shape
    assert (square_grid_frame != hex_grid_frame).any()


def test_sb3_render_tiles_games():
    envs = rk.sb3_vec_env("pit_brawl", num_envs=4, render_mode="rgb_array")
    envs.reset()
    height, width, _ = envs.get_images()[0].shape
    assert envs.render().shape == (2 * height, 2 * width, 3)


def test_render_mode_logs_events_without_changing_games():
    rendered_env, unrendered_env = (
        gymnasium.make(LEAGUE_ENV_ID, render_mode=render_mode) for render_mode in ("rgb_array", None)
    )
    rendered_env.reset(seed=0)
    unrendered_env.reset(seed=0)
    rendered_env.step(first_action := unrendered_env.unwrapped.game.ask("scripted"))
    unrendered_env.step(first_action)
    assert [event.kind for event in rendered_env.unwrapped.game.events] == ["draft", "draft"]
    while not unrendered_env.unwrapped.game.done:
        action = unrendered_env.unwrapped.game.ask("scripted")
        assert np.array_equal(rendered_env.step(action)[0], unrendered_env.step(action)[0])
        rendered_env.unwrapped.game.picture()


def test_window_displays_picture(dummy_display):
    env = rk.env("league", render_mode="human")
    env.reset(seed=0)
    surface = env._renderer._window.window.get_surface()
    expected = np.asarray(rasterize_picture(env.game.picture())).mean(axis=(0, 1))
    assert pygame.surfarray.array3d(surface).mean(axis=(0, 1)) == pytest.approx(expected, abs=4)
    env.close()
    env.close()


def test_closing_window_affects_no_game_or_other_window(dummy_display):
    envs = [rk.env("league", render_mode="human") for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    windows = [env._renderer._window for env in envs]
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=windows[1].window))
    for env in envs * 2:
        env.step(env.game.ask("scripted"))
    assert [window.window is None for window in windows] == [False, True]
    envs[0].close()


def test_env_with_open_window_is_picklable(dummy_display):
    env = rk.env("league", render_mode="human")
    env.reset(seed=0)
    env_copy = pickle.loads(pickle.dumps(env))
    env_copy.render()
    assert env_copy.game == env.game
    env_copy.close()
    env.close()


def test_human_mode_without_display_warns_and_prints(dummy_display, monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    env = rk.env("league", render_mode="human")
    with pytest.warns(UserWarning, match="window"):
        env.reset(seed=0)
    assert capsys.readouterr().out == f"{env.game}\n"


def test_graphics_libraries_are_imported_lazily_with_install_advice():
    source_code = """if True:
        import sys, raskoll_env as rk
        env = rk.env("league", render_mode="rgb_array")
        env.reset()
        env.game.svg()
        print({"PIL", "pygame", "resvg_py", "moviepy"} & set(sys.modules))
        sys.modules["resvg_py"] = None
        try:
            env.render()
        except ModuleNotFoundError as error:
            print(error)
    """
    loaded_modules, message = subprocess.check_output([sys.executable, "-c", source_code], text=True).splitlines()
    assert loaded_modules == "set()"
    assert 'pip install ".[render]"' in message
