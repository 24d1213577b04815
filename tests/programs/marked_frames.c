/*
 * A library that is preloaded into btplug top. ncurses sends a frame in many writes, so this sets
 * the terminal's title to "drawing" before each frame, and to the frame's size after it.
 */
#include <curses.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int wrefresh(WINDOW *window)
{
	int (*const draw)(WINDOW *) = (int (*)(WINDOW *))dlsym(RTLD_NEXT, "wrefresh");
	int status;

	dprintf(STDOUT_FILENO, "\033]2;drawing\a");
	status = draw(window);
	dprintf(STDOUT_FILENO, "\033]2;%dx%d\a", getmaxx(window), getmaxy(window));
	return status;
}
