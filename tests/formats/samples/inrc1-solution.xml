<?xml version="1.0" encoding="UTF-8"?>
<Solution>
  <SchedulingPeriodID>pair</SchedulingPeriodID>
  <Assignment><Date>2024-03-02</Date><Employee>a</Employee><ShiftType>N</ShiftType></Assignment>
  <Assignment><Date>2024-03-03</Date><Employee>a</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-04</Date><Employee>a</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-05</Date><Employee>a</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-06</Date><Employee>a</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-01</Date><Employee>b</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-02</Date><Employee>b</Employee><ShiftType>E</ShiftType></Assignment>
  <Assignment><Date>2024-03-07</Date><Employee>b</Employee><ShiftType>E</ShiftType></Assignment>
</Solution>
