<?xml version="1.0" encoding="UTF-8"?>
<SchedulingPeriod ID="pair">
  <StartDate>2024-03-01</StartDate>
  <EndDate>2024-03-07</EndDate>
  <Skills><Skill>Nurse</Skill><Skill>Senior</Skill></Skills>
  <ShiftTypes>
    <Shift ID="E"><StartTime>06:00:00</StartTime><EndTime>14:00:00</EndTime><Skills><Skill>Nurse</Skill></Skills></Shift>
    <Shift ID="N"><StartTime>22:00:00</StartTime><EndTime>06:00:00</EndTime><Skills><Skill>Senior</Skill></Skills></Shift>
  </ShiftTypes>
  <Patterns>
    <Pattern ID="0" weight="100"><PatternEntries>
      <PatternEntry index="0"><ShiftType>N</ShiftType><Day>Any</Day></PatternEntry>
      <PatternEntry index="1"><ShiftType>E</ShiftType><Day>Any</Day></PatternEntry>
    </PatternEntries></Pattern>
    <Pattern ID="1" weight="1000"><PatternEntries>
      <PatternEntry index="0"><ShiftType>None</ShiftType><Day>Friday</Day></PatternEntry>
      <PatternEntry index="1"><ShiftType>Any</ShiftType><Day>Saturday</Day></PatternEntry>
      <PatternEntry index="2"><ShiftType>Any</ShiftType><Day>Sunday</Day></PatternEntry>
    </PatternEntries></Pattern>
  </Patterns>
  <Contracts>
    <Contract ID="c">
      <MaxNumAssignments on="1" weight="2">4</MaxNumAssignments>
      <MinNumAssignments on="1" weight="1">3</MinNumAssignments>
      <MaxConsecutiveWorkingDays on="1" weight="3">3</MaxConsecutiveWorkingDays>
      <MinConsecutiveWorkingDays on="1" weight="4">2</MinConsecutiveWorkingDays>
      <MaxConsecutiveFreeDays on="1" weight="5">2</MaxConsecutiveFreeDays>
      <MinConsecutiveFreeDays on="1" weight="6">2</MinConsecutiveFreeDays>
      <MaxConsecutiveWorkingWeekends on="0" weight="9">0</MaxConsecutiveWorkingWeekends>
      <WeekendDefinition>FridaySaturdaySunday</WeekendDefinition>
      <CompleteWeekends weight="7">true</CompleteWeekends>
      <IdenticalShiftTypesDuringWeekend weight="10">true</IdenticalShiftTypesDuringWeekend>
      <NoNightShiftBeforeFreeWeekend weight="500">true</NoNightShiftBeforeFreeWeekend>
      <AlternativeSkillCategory weight="20">true</AlternativeSkillCategory>
      <UnwantedPatterns><Pattern>0</Pattern><Pattern>1</Pattern></UnwantedPatterns>
    </Contract>
  </Contracts>
  <Employees>
    <Employee ID="a"><ContractID>c</ContractID><Name>Ann</Name><Skills><Skill>Nurse</Skill></Skills></Employee>
    <Employee ID="b"><ContractID>c</ContractID><Name>Bo</Name><Skills><Skill>Nurse</Skill><Skill>Senior</Skill></Skills></Employee>
  </Employees>
  <CoverRequirements>
    <DayOfWeekCover><Day>Monday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Tuesday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Wednesday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Thursday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Friday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Saturday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DayOfWeekCover><Day>Sunday</Day><Cover><Shift>E</Shift><Preferred>1</Preferred></Cover></DayOfWeekCover>
    <DateSpecificCover><Date>2024-03-02</Date><Cover><Shift>N</Shift><Preferred>1</Preferred></Cover></DateSpecificCover>
  </CoverRequirements>
  <DayOffRequests><DayOff weight="30"><EmployeeID>b</EmployeeID><Date>2024-03-01</Date></DayOff></DayOffRequests>
  <ShiftOffRequests>
    <ShiftOff weight="40"><ShiftTypeID>N</ShiftTypeID><EmployeeID>a</EmployeeID><Date>2024-03-02</Date></ShiftOff>
  </ShiftOffRequests>
</SchedulingPeriod>
