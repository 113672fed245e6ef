#include "world/weather.h"

#include "world/dice.h"
#include "world/scheduler.h"
#include "world/trace.h"

Weather weather;

bool weather_strikes(double probability, Exposure exposure)
{
    return !process_current()->sheltered && dice_chance(probability * exposure);
}

bool weather_spares(Exposure exposure)
{
    Process *process = process_current();
    if (!process->dead && weather_strikes(weather.crash, exposure)) {
        happened("a crash at a call");
        process->dead = true;
    }
    return !process->dead;
}
