package peer;

/** Each posting is an LUW of its own. */
final class DirectLane extends Lane {
    DirectLane(Job job) {
        super(job);
    }

    @Override
    protected void take(long offset, byte[] group) {
        luws.add(group, 0);
        luws.close();
    }
}
